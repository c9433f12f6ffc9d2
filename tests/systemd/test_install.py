"""The product, installed away from the checkout. pip needs its package index."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig

import pytest

from support import swallows
from support.mosquitto import Mosquitto, free_port, wait_until
from support.station import HRM_AGENT, AgentProcess, Client, environment


def run(*command, **more):
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, **more)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture
def clone(tmp_path, pytestconfig):
    clone = tmp_path / "clone"
    for name in ("agent", "converters", "systemd"):
        shutil.copytree(pytestconfig.rootpath / name, clone / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".python-version"):
        shutil.copy(pytestconfig.rootpath / name, clone)
    return clone


def test_the_demo_runs_from_a_wheel_and_from_a_git_url(clone, tmp_path):
    for git in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run("git", *git.split(), cwd=clone)
    run(sys.executable, "-m", "build", "--outdir", tmp_path, clone)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs, env = tmp_path / "venv/bin", environment(PYTHONPATH="")
    for source in (next(tmp_path.glob("*.whl")), f"git+{clone.as_uri()}"):
        run(programs / "pip", "install", "--no-compile", source, env=env)
        shown = run(programs / "hrm-agent", "demo", "--exit", cwd=tmp_path, env=env)
        # All swallows but the last bring one, and so do the run and the second baseline.
        assert shown.count("provisional diagnosis") == 16
        assert "reserve present" in shown and "Rapid drink: not obstructed" in shown
        assert "final diagnosis (10 supine, 5 upright)" in shown
        run(programs / "pip", "uninstall", "--yes", "hrm-agent", env=env)
    assert "tensorflow" not in run(programs / "pip", "list", env=env)


def test_the_demo_stays_up_until_ctrl_c_and_leaves_nothing(tmp_path):
    shown, scratch = tmp_path / "shown", tmp_path / "scratch"
    scratch.mkdir()
    # Another room's settings must not reach the demo.
    env = environment(TMPDIR=str(scratch), HRM_UPRIGHT_SWALLOWS="9")
    with shown.open("w") as output:
        command = [HRM_AGENT, "demo", "--pause", "0"]
        demo = subprocess.Popen(command, stdout=output, stderr=output, env=env, start_new_session=True)
    try:
        wait_until(lambda: "Ctrl-C" in shown.read_text() or demo.poll() is not None, 120)
        os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        demo.kill()
    assert "final diagnosis" in shown.read_text()
    assert "Traceback" not in shown.read_text()
    assert not list(scratch.iterdir())


def test_the_install_script_changes_nothing_without_its_python(clone, tmp_path):
    (clone / ".python-version").write_text("3.99\n")
    command = [clone / "systemd/install.sh", "--system", "medtronic"]
    ran = subprocess.run(
        command, env=environment(DESTDIR=str(tmp_path / "root")), capture_output=True, text=True
    )
    assert ran.returncode == 1 and "needs python3.99" in ran.stderr
    assert not (tmp_path / "root").exists()


def test_the_install_script_sets_up_a_room_that_works_and_upgrades_it(clone, tmp_path):
    """systemctl and apt-get are stand-ins that only take notes, so the unit's command is run here."""
    port, root, stand_ins = free_port(), tmp_path / "root", tmp_path / "bin"
    etc, calls = root / "etc", tmp_path / "calls"
    Mosquitto(tmp_path / "unused")
    for name in ("room1.toml", "mosquitto.conf"):
        file = clone / "systemd" / name
        file.write_text(file.read_text().replace("1883", str(port)))
    stand_ins.mkdir()
    for name in ("systemctl", "apt-get"):
        (stand_ins / name).write_text(
            f'#!/bin/sh\necho "$*" >> {calls}\n[ "$1" != is-enabled ] || [ -e {root}/up ]\n'
        )
        (stand_ins / name).chmod(0o755)
    # The test above installs the dependencies. Here each new environment borrows them.
    borrow = f'echo {sysconfig.get_path("purelib")} > "$(echo "$3"/lib/*/site-packages)/borrowed.pth"'
    python = stand_ins / f"python{(clone / '.python-version').read_text().strip()}"
    python.write_text(
        '#!/bin/sh -e\ncase "$2" in *sys.executable*) exec echo "$0" ;; esac\n'
        f'{sys.executable} "$@"\n[ "$2" != venv ] || {borrow}\n'
    )
    python.chmod(0o755)
    env = environment(DESTDIR=str(root), PATH=f"{stand_ins}:{os.environ['PATH']}")
    script = clone / "systemd/install.sh"

    assert "--system" in subprocess.run([script], env=env, capture_output=True, text=True).stderr
    run(script, "--station", "lab-2", "--system", "laborie", env=env)
    assert "enable hrm-agent@lab-2" in calls.read_text()
    secrets, config = etc / "hrm-agent/lab-2.secrets", etc / "hrm-agent/lab-2.toml"
    assert all(path.stat().st_mode & 0o077 == 0 for path in (secrets, *secrets.iterdir()))

    unit = (
        (etc / "systemd/system/hrm-agent@.service")
        .read_text()
        .replace("%i", "lab-2")
        .replace("%S", "/var/lib")
    )
    assert all((root / path).exists() for path in re.findall(r"LoadCredential=\w+:/(.*)", unit))
    program, _, *flags = (
        re.sub("^/", f"{root}/", word) for word in shlex.split(re.search("ExecStart=(.*)", unit)[1])
    )
    credentials = {"CREDENTIALS_DIRECTORY": str(secrets)}
    agent = AgentProcess("", tmp_path, program=[program], env=credentials)
    agent.flags = [*flags, "--http", "off"]
    login = ("console-lab-2", (secrets / "console_password").read_text().strip())
    broker = Mosquitto(tmp_path / "broker", (etc / "mosquitto/conf.d/hrm-agent.conf").read_text(), port)
    with broker, agent, Client(port, "lab-2", login=login) as console:
        console.publish("swallow", swallows.study()[0])
        assert console.next("diagnosis")["system"] == "laborie"

        (root / "up").touch()
        config.write_text(config.read_text() + "retention_days = 9\n")
        settings = {path: path.read_bytes() for path in etc.rglob("*") if path.is_file()}
        release = (root / "opt/hrm-agent/current").resolve()
        assert "an agent is online" in run(script, env=env)
        assert "restart hrm-agent@lab-2" in calls.read_text()
        assert (root / "opt/hrm-agent/current").resolve() != release
        assert {path: path.read_bytes() for path in etc.rglob("*") if path.is_file()} == settings

    # With the broker down, every check fails.
    calls.unlink()
    acl = etc / "mosquitto/hrm-agent.acl"
    rights = acl.read_text().partition("user console")[0].splitlines()
    acl.write_text(re.sub("topic write .*/(swallow|command)\n", "", acl.read_text(), count=2))  # As of 0.3.0.
    releases = set((root / "opt/hrm-agent").iterdir())
    run("ln", "-sfn", release.name, "current", cwd=release.parent)
    for _ in range(2):
        subprocess.run([script, "--station", "or.3", "--system", "medtronic"], env=env, capture_output=True)
    assert re.findall("(?m)^restart hrm-agent@(.*)", calls.read_text()) == ["or.3", "or.3"]
    assert set((root / "opt/hrm-agent").iterdir()) == releases
    upgrade = subprocess.run([script], env=env, capture_output=True, text=True)
    assert upgrade.returncode == 1 and "hrm-agent@lab-2 hrm-agent@or.3" in upgrade.stderr
    assert sorted(acl.read_text().partition("user console")[0].splitlines()) == sorted(rights)
