"""Spreads work over all cores, with a progress bar."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Job = TypeVar("Job")
Done = TypeVar("Done")


def on_all_cores(work: Callable[[Job], Done], jobs: Sequence[Job], description: str) -> Iterator[Done]:
    """In the order of the jobs."""
    if not jobs:
        return
    # TensorFlow's threads do not survive a fork.
    with multiprocessing.get_context("spawn").Pool() as pool:
        yield from track(pool.imap(work, jobs, 2), description, len(jobs), console=Console(stderr=True))
