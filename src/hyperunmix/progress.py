"""Where long work says how far it is. Silent unless a display is installed, as the command line does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]


def silent(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


_display: ContextVar[Display] = ContextVar("display", default=silent)


def task(label: str, total: int) -> AbstractContextManager[Advance]:
    """`with task("solving", n) as advance:`, then `advance(1)` after each step."""
    return _display.get()(label, total)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the tasks started inside this block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
