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


@inlined
def _tabulate(gram: np.ndarray, members: int, sum_to_one: bool, work: np.ndarray, table: np.ndarray) -> None:
    """The affine map from a target to the amounts on one support, and to the slopes off it.

    `members` has a bit for each material of the support. The last row of `table` is the constant.
    """
    count = gram.shape[0]
    support, target, size = np.empty(count, np.int64), np.zeros(count + 1), 0
    for material in range(count):
        support[size] = material
        size += (members >> material) & 1
    for row in range(count, -1, -1):
        probe = target[row] = gram[row, row] if row < count else 1.0  # so as to survive the subtraction
        multiplier = _solve_on(gram, target, support, size, sum_to_one, work)
        for material in range(count):
            slope = multiplier - target[material]
            for i in range(size):
                slope += gram[material, support[i]] * work[-1, i]
            table[row, material] = slope
        for i in range(size):
            table[row, support[i]] = work[-1, i]
        for material in range(count if row < count else 0):
            table[row, material] = (table[row, material] - table[count, material]) / probe
        target[row] = 0.0


@kernel
def _pivot(gram: np.ndarray, targets: np.ndarray, sum_to_one: bool, amounts: np.ndarray) -> np.ndarray:
    """Swap every material whose amount or slope is negative, until none is. Each support's map is made
    once, when first met. Swapping can cycle, so the rows left unsolved are returned."""
    count = gram.shape[0]
    tables, is_made = np.empty((1 << count, count + 1, count)), np.zeros(1 << count, np.bool_)
    work, values = np.empty((count + 3, count)), np.empty(count)
    unsolved, n_unsolved = np.empty(len(targets), np.int64), 0
    for pixel in range(len(targets)):
        members, wrong = (1 << count) - 1, 0
        for _ in range(count + 2):
            if not is_made[members]:
                _tabulate(gram, members, sum_to_one, work, tables[members])
                is_made[members] = True
            wrong = 0
            for material in range(count):
                value = tables[np.uint64(members), np.uint64(count), material]
                for row in range(count):
                    value += targets[pixel, row] * tables[np.uint64(members), row, material]
                values[material] = value
                wrong |= int(not value >= 0.0) << material
            if not wrong:
                break
            members ^= wrong
        unsolved[n_unsolved] = pixel
        n_unsolved += wrong != 0
        for material in range(0 if wrong else count):
            amounts[pixel, material] = values[material] * ((members >> material) & 1)
    return unsolved[:n_unsolved]


@kernel
def active_set(
    gram: np.ndarray, targets: np.ndarray, sum_to_one: bool, start_full: bool, amounts: np.ndarray
) -> None:
    """Minimise a'Ga/2 - a't over a >= 0 for each row t of `targets`, into zeroed `amounts`.

    With few materials and many rows, tabulated pivoting solves nearly all of them. For the rest, every
    negative entry is dropped at once until a point is feasible, which is usually the answer. Lawson and
    Hanson's steps, which cannot cycle, finish from there.
    """
    count = gram.shape[0]
    work = np.empty((count + 3, count))
    support = np.empty(count, np.int64)
    trial = count + 2
    is_repetitive = start_full and count <= 12 and len(targets) >= 4 << count
    for pixel in _pivot(gram, targets, sum_to_one, amounts) if is_repetitive else np.arange(len(targets)):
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
