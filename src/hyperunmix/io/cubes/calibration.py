"""From stored values to physical ones."""

from dataclasses import dataclass

import numpy as np

PerBand = float | np.ndarray


@dataclass(frozen=True, eq=False)
class Calibration:
    """`stored * gain / divisor + offset`, and NaN where the stored value is one of `fills`."""

    fills: tuple[float, ...] = ()
    gain: PerBand = 1.0
    offset: PerBand = 0.0
    divisor: float = 1.0

    @property
    def rescales(self) -> bool:
        return bool(np.any(self.gain != 1) or np.any(self.offset != 0) or self.divisor != 1)

    def leaves_alone(self, dtype: np.dtype) -> bool:
        return dtype == physical_dtype(dtype) and not self.rescales and not self._stored_fills(dtype)

    def apply(self, stored: np.ndarray, bands: slice = slice(None)) -> np.ndarray:
        """Physical values in the memory order of `stored`, which is returned itself if nothing changes."""
        missing = np.ma.getmask(stored)
        values = stored = np.asarray(stored)
        dtype = physical_dtype(stored.dtype)
        for fill in self._stored_fills(stored.dtype):
            found = stored == fill
            missing = found if missing is np.ma.nomask else missing | found
        any_missing = missing.any()
        if any_missing or stored.dtype != dtype:
            values = stored.astype(dtype)
        if any_missing:
            np.copyto(values, np.nan, where=missing)
        steps = ((np.multiply, self.gain, 1), (np.divide, self.divisor, 1), (np.add, self.offset, 0))
        for operation, operand, neutral in steps:
            if np.any(operand != neutral):
                operand = np.asarray(operand, dtype)
                operand = operand[bands] if operand.ndim else operand
                values = operation(values, operand, out=None if values is stored else values)
        return values

    def _stored_fills(self, dtype: np.dtype) -> list[np.generic]:
        """The fills as this type holds them, without those that it cannot hold."""
        if dtype.kind == "f":
            largest = float(np.finfo(dtype).max)
            # Headers print the type's limit with too few digits, as in -3.40282e+38.
            fills = [np.sign(f) * largest if abs(abs(f) / largest - 1) < 1e-5 else f for f in self.fills]
            return [dtype.type(fill) for fill in fills if abs(fill) <= largest or np.isinf(fill)]
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return [dtype.type(fill) for fill in self.fills if low <= fill <= high and fill == int(fill)]

    def describe(self) -> list[str]:
        notes = [f"no data is stored as {fill:g}" for fill in self.fills if not np.isnan(fill)]
        steps = [
            f"{words} {operand:g}" if np.ndim(operand) == 0 else f"{words} a value for each band"
            for words, operand, neutral in (
                ("multiplied by", self.gain, 1),
                ("divided by", self.divisor, 1),
                ("offset by", self.offset, 0),
            )
            if np.any(operand != neutral)
        ]
        return notes + ([f"stored values are {', then '.join(steps)}"] if steps else [])


def physical_dtype(stored: np.dtype) -> np.dtype:
    return np.dtype(np.float64 if stored.kind == "f" and stored.itemsize >= 8 else np.float32)


def per_band(values: object, neutral: float) -> PerBand:
    """One number where all bands agree, which is quicker to apply; `neutral` for None."""
    if values is None:
        return neutral
    numbers = np.asarray(values, np.float64).ravel()
    return float(numbers[0]) if np.all(numbers == numbers[0]) else numbers
