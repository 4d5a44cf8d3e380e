"""Numbers and lists as a reader wants them."""

from collections.abc import Sequence

import numpy as np


def number(value: float, figures: int = 3) -> str:
    """A few significant figures, with an exponent only where it saves space."""
    if not np.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 10**figures - 0.5 <= abs(value) < 1e7 else f"{value:.{figures}g}"


def percent(fraction: float) -> str:
    if 0 < fraction < 0.0005:
        return "<0.1%"
    return f"{fraction:.1%}" if abs(fraction) < 10 else f"{number(100 * fraction)}%"


def degrees(radians: float) -> str:
    return f"{np.degrees(radians):.1f}°"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], limit: int = 5) -> str:
    """The items in a phrase, the first few if there are many."""
    items = [*items[:limit], f"{len(items) - limit} more"] if len(items) > limit else list(items)
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def shortened(name: str, limit: int) -> str:
    """The name on one line. The cut is in the middle, because similar names tend to differ at their ends."""
    name = " ".join(name.split())
    tail = limit // 3
    return name if len(name) <= limit else f"{name[: limit - tail - 1]}…{name[len(name) - tail :]}"
