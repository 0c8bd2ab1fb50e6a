"""Seeding, cores and progress. A task's random numbers depend on its index, never on its worker."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np

from contest.footing.inputs import InputError

Seed = int | np.random.SeedSequence | np.random.Generator | None
Workers = Literal["threads", "processes"]
Item = TypeVar("Item")
Output = TypeVar("Output")

# Work expected to take fewer seconds than this is finished sooner than workers can start.
WORTH_SPREADING: dict[Workers, float] = {"threads": 0.05, "processes": 4.0}
PROGRESS_DELAY = 2.0

_state = threading.local()


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a non-negative whole number or a NumPy Generator, not {rng!r}."
        ) from None


def spawn(rng: Seed, n: int) -> list[np.random.Generator]:
    """Independent generators, the i-th of which does not depend on `n`."""
    entropy = generator(rng).integers(2**63, size=2).tolist()
    return [np.random.default_rng(seed) for seed in np.random.SeedSequence(entropy).spawn(n)]


def seeded_batches(total: int, batch_size: int, rng: Seed) -> list[tuple[int, np.random.Generator]]:
    """Sizes that add up to `total`, each with its own generator."""
    sizes = [min(batch_size, total - start) for start in range(0, total, batch_size)]
    return list(zip(sizes, spawn(rng, len(sizes)), strict=True))


def progress(items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    """A bar that appears only if the work is slow. ``TQDM_DISABLE=1`` turns it off."""
    from tqdm import tqdm

    return tqdm(items, total=total, desc=description, delay=PROGRESS_DELAY, leave=False)


def spread(
    task: Callable[[Item], Output],
    items: Sequence[Item],
    *,
    workers: Workers = "threads",
    description: str = "Simulating",
) -> list[Output]:
    """``[task(item) for item in items]``, on all cores once it proves slow enough to gain.

    Threads suit NumPy and numba; a user's own function may not be thread-safe and needs processes.
    ``LOKY_MAX_CPU_COUNT`` caps the cores. Calls made inside a task stay on that task's core.
    """
    return list(spread_lazily(task, items, workers=workers, description=description))


def spread_lazily(
    task: Callable[[Item], Output],
    items: Sequence[Item],
    *,
    workers: Workers = "threads",
    description: str = "Simulating",
) -> Iterator[Output]:
    """As `spread`, yielding each output in order as it arrives."""
    if getattr(_state, "in_task", False):
        yield from map(task, items)
        return
    with single_threaded_blas():
        left, chosen = len(items), workers == "processes" and backend_chosen()
        for item in () if chosen else items:
            start = time.perf_counter()
            output = _run_task(task, item)
            seconds, left = time.perf_counter() - start, left - 1
            yield output
            if left > 1 and seconds * left > WORTH_SPREADING[workers]:
                break
        if left:
            from joblib import Parallel, delayed, parallel

            n_jobs = parallel.get_active_backend()[1] if chosen else None
            needs = {"require": "sharedmem"} if workers == "threads" else {}
            pool = Parallel(n_jobs=n_jobs or -1, return_as="generator", **needs)
            finished = pool(delayed(_run_task)(task, item) for item in items[-left:])
            yield from progress(finished, left, description)


def spread_seeded(
    task: Callable[[int, np.random.Generator], Output],
    total: int,
    batch_size: int,
    rng: Seed,
    *,
    workers: Workers = "threads",
    description: str = "Simulating",
) -> list[Output]:
    """Call ``task(size, rng)`` on batches whose sizes add up to `total`."""
    batches = seeded_batches(total, batch_size, rng)
    return spread(lambda batch: task(*batch), batches, workers=workers, description=description)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's own threads would fight ours, and their number can change the last digits."""
    inside = getattr(_state, "in_task", False)
    with nullcontext() if inside else _blas("scipy.linalg" in sys.modules).limit(limits=1):
        yield


@cache
def _blas(with_scipy: bool) -> Any:
    """The libraries loaded so far; SciPy brings a BLAS of its own, hence the cache's key."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def backend_chosen() -> bool:
    """Whether `joblib.parallel_config` names a back end, which then overrides any preference."""
    if "joblib" not in sys.modules:
        return False
    active = sys.modules["joblib"].parallel.get_active_backend
    return type(active(prefer="threads")[0]) is type(active(prefer="processes")[0])


def _run_task(task: Callable[[Item], Output], item: Item) -> Output:
    _state.in_task = True
    try:
        return task(item)
    finally:
        _state.in_task = False
