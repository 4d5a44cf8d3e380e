"""The one error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class UnmixError(ValueError):
    """Bad input or a refused request. The message is one line: the cause, then what to do."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> UnmixError:
    """The error for a mistyped name, with the nearest valid one."""
    choices = list(choices)
    close = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    return UnmixError(f"unknown {kind} {name!r}; {hint}The choices are: {', '.join(choices) or 'none'}")
