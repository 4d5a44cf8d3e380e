"""Checks of the parameters that users give by name."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Annotated, Any, Literal, get_args, get_origin

from hyperunmix.errors import UnmixError, unknown_name

# A plain `float` may be zero, and a plain `int` is at least 1. Neither may be negative.
Positive = Annotated[float, "a number above 0"]
# Weights are squared, and divided by, in float32.
_LEAST, _MOST = 1e-30, 1e15


def check_arguments(
    owner: str, accepted: Callable[..., Any], given: Mapping[str, Any], others: Iterable[str] = ()
) -> None:
    """Refuse a name that is not one of `accepted`'s optional parameters, or a value of the wrong kind.

    `others` are names that the caller has dealt with, and that a mistyped one may have meant.
    """
    parameters = inspect.signature(accepted).parameters.values()
    kinds = {one.name: one.annotation for one in parameters if one.default is not one.empty}
    for name, value in given.items():
        if name not in kinds:
            raise unknown_name(f"{owner} parameter", name, [*kinds, *others])
        check_value(name, value, kinds[name])


def _wanted(value: Any, kind: Any) -> str | None:
    """What `kind` asks for, if `value` is not that."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and kind in (Positive, float) and value > _MOST:
        return f"at most {_MOST:g}"
    if kind == Positive:
        if is_number and 0 < value < _LEAST:
            return f"at least {_LEAST:g}"
        return None if is_number and value > 0 else "a number above 0"
    if kind is float:
        return None if is_number and value >= 0 else "a number of at least 0"
    if kind is int:
        return (
            None
            if is_number and isinstance(value, Integral) and int(value) >= 1
            else "a whole number from 1 up"
        )
    if kind is bool:
        return None if value in (True, False) else "true or false"
    if get_origin(kind) is Literal:
        return None if value in get_args(kind) else f"one of {', '.join(map(str, get_args(kind)))}"
    if type(None) in get_args(kind) and value is not None:
        return _wanted(value, get_args(kind)[0])
    return None


def check_value(name: str, value: Any, kind: Any) -> None:
    if wanted := _wanted(value, kind):
        raise UnmixError(f"{name} must be {wanted}, not {value!r}")
