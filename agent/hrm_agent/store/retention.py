"""Which studies are past the lab's retention, and whether the clock can be trusted to tell."""

from datetime import UTC, datetime, timedelta

from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment

# A box with no clock battery may boot in 1970, and date a study so.
_EARLIEST = datetime(2026, 1, 1, tzinfo=UTC)
_LARGEST_STEP = timedelta(days=1)
_LONGEST_SHUTDOWN = timedelta(days=90)


def clock_jumped(store: Store, now: Moment) -> bool:
    """Whether the calendar has leapt ahead since it was last trusted, making every study look old."""
    if not (seen := store.fact("clock")):
        return False
    last = Moment.model_validate_json(seen)
    elapsed = timedelta(seconds=now.seconds_since(last))
    return now.time - last.time > (elapsed + _LARGEST_STEP if now.boot == last.boot else _LONGEST_SHUTDOWN)


def trust_clock(store: Store, now: Moment) -> None:
    if now.time > _EARLIEST:
        with store.transaction():
            store.set_fact("clock", now.model_dump_json())


def expired(store: Store, days: int, now: Moment) -> list[str]:
    undated = set(store.study_ids(changed_before=_EARLIEST))
    return [each for each in store.study_ids(now.time - timedelta(days=days)) if each not in undated]
