"""Analyses many files on all cores."""

import functools
import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hrm_agent.analysis import Analysis, analyze
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import BundleError

# Starting a worker takes as long as reading this much.
_WORTH_WORKERS_BYTES = 20_000_000


@dataclass(frozen=True)
class Failure:
    file: str
    message: str


def analyze_all(
    files: Sequence[Path], arguments: Mapping[str, Any], jobs: int | None
) -> Iterator[Analysis | Failure]:
    """Yields an outcome for each file, in order. `arguments` are those of `analyze`."""
    size_bytes = sum(path.stat().st_size for path in files if path.is_file())
    workers = min(jobs or (_cores() if size_bytes > _WORTH_WORKERS_BYTES else 1), len(files))
    attempt = functools.partial(_attempt, arguments=arguments)
    if workers == 1:
        yield from map(attempt, files)
        return
    # Every core has a file of its own. Polars's threads would not survive a fork.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(attempt, files)
    except BrokenProcessPool:
        raise HrmError("A worker was stopped, most likely for lack of memory. Try fewer --jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _attempt(path: Path, arguments: Mapping[str, Any]) -> Analysis | Failure:
    try:
        return analyze(path, **arguments)
    except BundleError as error:
        # It would fail every file. A plain HrmError can cross from a worker.
        raise HrmError(str(error)) from None
    except HrmError as error:
        return Failure(str(path), str(error))
    except Exception as error:
        # One file must not cost the night's work on the others.
        return Failure(str(path), f"A fault in hrm-agent ({type(error).__name__}). Please report it.")
