"""One pool of plain threads for kernels and blocks. Work is cut the same way whatever their number."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from hyperunmix.errors import UnmixError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_limit: int | None = None
_this_thread = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on; None returns to the default."""
    global _limit
    if count is not None and count < 1:
        raise UnmixError(f"the number of threads must be at least 1, not {count}")
    _limit = count


@cache
def _default_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")]
    return max(1, min([cores, *(int(value) for value in asked if value.isdigit())]))


def thread_count() -> int:
    return 1 if getattr(_this_thread, "alone", False) else _limit or _default_count()


@contextmanager
def alone() -> Iterator[None]:
    """No further threads inside this block: its caller is already one of many."""
    before, _this_thread.alone = getattr(_this_thread, "alone", False), True
    try:
        yield
    finally:
        _this_thread.alone = before


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "hyperunmix", initializer=lambda: setattr(_this_thread, "alone", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map`, in order, with few items in flight so that memory stays bounded and Ctrl-C acts at once."""
    items, count = list(items), thread_count()
    if count == 1 or len(items) == 1:
        yield from map(function, items)
        return
    waiting: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            waiting.append(_pool(count).submit(function, item))
            if len(waiting) > 4 * count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        wait([future for future in waiting if not future.cancel()])  # nothing runs on after an error


def run_shared(kernel: Callable[..., None], n_parts: int, least: int, *arguments: Any) -> None:
    """Call `kernel(first, last, *arguments)` to cover `n_parts`, giving a thread at least `least` parts."""
    count = min(thread_count(), n_parts // least) if n_parts >= 2 * least else 1
    if count == 1:
        kernel(0, n_parts, *arguments)
        return
    cuts = [n_parts * share // count for share in range(count + 1)]
    pool = _pool(thread_count())
    others = [pool.submit(kernel, cuts[share], cuts[share + 1], *arguments) for share in range(1, count)]
    kernel(0, cuts[1], *arguments)
    for other in others:
        other.result()


_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@cache
def _blas_controller() -> Any:
    import numpy  # noqa: F401  (the controller sees only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its pool would fight ours, and its sums depend on the pool's size.

    The limit is process-wide, so the first caller in sets it and the last one out lifts it.
    """
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _blas_controller().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_users.pop()
            if not _blas_users:
                limit.restore_original_limits()
