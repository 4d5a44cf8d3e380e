"""Exact non-negative least squares, with or without sum-to-one, on the endmembers' Gram matrix."""

import numpy as np

from hyperunmix.kernels.jit import inlined, kernel


@inlined
def _solve_on(
    gram: np.ndarray, target: np.ndarray, support: np.ndarray, size: int, sum_to_one: bool, work: np.ndarray
) -> float:
    """Leave the minimiser on `support[:size]` in work[-1], by LDL'; return the sum's multiplier."""
    count = gram.shape[0]
    pivots, ones, trial = count, count + 1, count + 2
    ones_target = ones_ones = 0.0
    for i in range(size):
        row = support[i]
        pivot, right, one = gram[row, row], target[row], 1.0
        for j in range(i):
            entry = gram[row, support[j]]
            for k in range(j):
                entry -= work[k, i] * work[j, k]
            work[j, i] = entry  # L D above the diagonal, L below it
            factor = work[i, j] = entry * work[pivots, j]
            pivot -= entry * factor
            right -= factor * work[trial, j]
            one -= factor * work[ones, j]
        inverse = 1.0 / max(pivot, 1e-15 * gram[row, row], 1e-300)
        work[pivots, i], work[trial, i], work[ones, i] = inverse, right, one
        ones_target += one * right * inverse
        ones_ones += one * one * inverse
    multiplier = (ones_target - 1.0) / ones_ones if sum_to_one else 0.0
    for i in range(size - 1, -1, -1):
        value = (work[trial, i] - multiplier * work[ones, i]) * work[pivots, i]
        for j in range(i + 1, size):
            value -= work[j, i] * work[trial, j]
        work[trial, i] = value
    return multiplier


@kernel
def active_set(
    gram: np.ndarray, targets: np.ndarray, sum_to_one: bool, start_full: bool, amounts: np.ndarray
) -> None:
    """Minimise a'Ga/2 - a't over a >= 0 for each row t of `targets`, into zeroed `amounts`.

    From the first support, every negative entry is dropped at once until a point is feasible, which
    is usually the answer. Lawson and Hanson's steps, which cannot cycle, finish from there.
    """
    count = gram.shape[0]
    work = np.empty((count + 3, count))
    support = np.empty(count, np.int64)
    trial = count + 2
    for pixel in range(targets.shape[0]):
        target, amount = targets[pixel], amounts[pixel]
        tolerance, size = 0.0, count if start_full else 1
        for material in range(count):
            support[material] = material
            tolerance = max(tolerance, 1e-13 * abs(target[material]))
        feasible = False
        for _ in range(10 * count + 30):
            multiplier = _solve_on(gram, target, support, size, sum_to_one, work)
            step, blocker = 1.0, -1
            for i in range(size):
                if work[trial, i] <= 0.0:
                    held = amount[support[i]]
                    reach = held / (held - work[trial, i]) if held > 0.0 else 0.0
                    if reach <= step:
                        step, blocker = reach, i
            if blocker >= 0 and feasible and step == 0.0 and blocker == size - 1:
                break  # the material just added cannot enter: optimal to rounding
            kept = 0
            for i in range(size):
                material, value = support[i], work[trial, i]
                if feasible or blocker < 0:
                    value = 0.0 if i == blocker else amount[material] + step * (value - amount[material])
                    amount[material] = max(value, 0.0)
                support[kept] = material
                kept += value > 0.0
            size = kept
            if blocker >= 0:
                continue
            feasible, steepest, entering = True, tolerance, -1
            for material in range(count):
                if amount[material] == 0.0:
                    descent = target[material] - multiplier
                    for i in range(size):
                        descent -= gram[material, support[i]] * work[trial, i]
                    if descent > steepest:
                        steepest, entering = descent, material
            if entering < 0:
                break
            support[size] = entering
            size += 1
