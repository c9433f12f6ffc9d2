"""What `hrm-agent check` tests. Each returns what it found, or raises what to fix. None changes anything."""

import os
import shutil
import time
import uuid

from hrm_agent.broker.hearing import Hearing
from hrm_agent.broker.link import Link
from hrm_agent.broker.presence import serving_agent
from hrm_agent.contract.messages import MAX_MESSAGE_BYTES, Topic, topic
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.service.settings import Settings
from hrm_agent.store.archive import Archive, has_store

_ROOM_FOR_A_STUDY_BYTES = 20 * 2**20
_ECHO_S = 10


def config(settings: Settings) -> str:
    settings.verify()
    cutoff = settings.criteria.cutoff_mmhg
    return (
        f"station {settings.station}, {settings.system}, "
        f"IRP cut-offs {cutoff('supine'):g} mmHg supine and {cutoff('upright'):g} upright"
    )


def models(settings: Settings) -> str:
    info = Bundle.load(settings.models).info
    return f"bundle {info.id} gives its known answers. {info.notice}"


def store(settings: Settings) -> str:
    folder = settings.folder.absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise HrmError(f"{nearest} is not a folder that this user can write. Run this as the agent's user.")
    free_bytes = shutil.disk_usage(nearest).free
    if free_bytes < _ROOM_FOR_A_STUDY_BYTES:
        raise HrmError(f"The disk of {folder} has no room for a study. Free some space.")
    if not has_store(folder):
        return f"none yet in {folder}; the agent makes it at its first start"
    with Archive(folder) as archive:
        archive.verify()
        archive.verify_studies()
        return f"{archive.path} is sound: {archive.count()} studies, {free_bytes / 1e9:.1f} GB free"


def broker(settings: Settings) -> str:
    with Link.open(settings, ["status"]) as link:
        agent = serving_agent(link)
        if deaf_to := Hearing(link).deaf_to:
            raise _not_back(settings, *deaf_to)
    with Link.open(settings, ["probe"]) as link:
        # The small one tells a missing right apart from a limit on size.
        token = f'"{uuid.uuid4().hex}"'.encode()
        if (seconds := _echo(link, token)) is None:
            raise _not_back(settings, "probe")
        if _echo(link, token.ljust(MAX_MESSAGE_BYTES)) is None:
            raise HrmError("The broker drops a message of 4 MB. Raise its limit (max_packet_size) to 8 MB.")
    if agent and not agent.healthy:
        raise HrmError(f"The agent is online, but: {' '.join(note.message for note in agent.warnings)}")
    serving = "an agent is online" if agent else "no agent is running"
    return f"round trip through {settings.address} in {seconds * 1000:.1f} ms; {serving}"


def _not_back(settings: Settings, *names: Topic) -> HrmError:
    topics = " and ".join(topic(settings.station, name) for name in names)
    return HrmError(
        f"A test message on {topics} did not come back. "
        "Let this user read and write there in the broker's ACL."
    )


def _echo(link: Link, payload: bytes) -> float | None:
    link.probe = None
    started = time.monotonic()
    link.publish("probe", payload)
    link.wait(lambda: link.probe == payload or link.out.refusal or link.out.too_large, _ECHO_S)
    return time.monotonic() - started if link.probe == payload else None
