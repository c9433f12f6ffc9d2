"""Long jobs with a progress bar, on standard error so that results can be piped."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich.console import Console
from rich.progress import track


def with_bar[Done](steps: Iterable[Done], description: str, total: int | None = None) -> Iterable[Done]:
    return track(steps, description, total, console=Console(stderr=True))


def on_all_cores[Job, Done](
    work: Callable[[Job], Done], jobs: Sequence[Job], description: str
) -> Iterator[Done]:
    """In the order of the jobs."""
    if not jobs:
        return
    # TensorFlow's threads do not survive a fork.
    with multiprocessing.get_context("spawn").Pool() as pool:
        yield from with_bar(pool.imap(work, jobs, 2), description, len(jobs))
