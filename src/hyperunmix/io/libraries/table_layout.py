"""Finding which way a table of spectra runs, and where its bands are labelled."""

import re
from dataclasses import dataclass

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.io.libraries import headings
from hyperunmix.io.libraries.library import NotSpectraError, spectra_as_rows
from hyperunmix.io.tables import Table

_HEADING_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """A table turned, if need be, so that each spectrum is a column."""

    table: Table
    axis: int | None  # the column of wavelengths or band numbers
    start: int  # no band is above this row
    turned: bool = False
    note: str | None = None


def find_layout(table: Table) -> Layout:
    if not table.is_number.any():
        raise NotSpectraError("there are no numbers here; give a table of wavelengths and spectra")
    table = _tidy(table)
    counts = table.is_number.sum(axis=1)
    first = int(np.argmax(2 * counts > counts.max()))
    down, across = _labelled_column(table), _heading_row(table, first)
    if down is not None:
        row, column = down
        if row == across and _runs_further_across(table, row, column):
            raise table.error(down, "has wavelengths both beside and below it; give the spectra names")
        return Layout(table, column, row + 1)
    column = int(table.is_number[first].argmax())
    if across is not None and not (across == first and _is_corner_of_matrix(table, first, column)):
        return Layout(table[across:].transposed(), 0, 0, turned=True)
    return _unlabelled(table, first, column)


def _tidy(table: Table) -> Table:
    """Without footers, repeated headings and empty or pandas-numbered margins; R's short heading shifted."""
    has_numbers = table.is_number.any(axis=1)
    first, last = np.flatnonzero(has_numbers)[[0, -1]]
    top = {tuple(row) for row in table.cells[: first + 1][table.is_text[: first + 1].any(axis=1)]}
    keep = np.arange(len(table.cells)) <= last
    for row in np.flatnonzero(table.is_text.any(axis=1) & keep):
        keep[row] = row <= first or tuple(table.cells[row]) not in top
    table = table[keep]
    if len(table.cells) > 2:
        lengths = table.in_line.sum(axis=1)
        labelled_rows = table.is_text[1:, 0].all() or headings.counts_up(table.numbers[1:, 0])
        corner = table.cells[0, 0]
        has_corner = any(form.fullmatch(corner) for form in (headings.NAME, headings.CLASS, headings.BAND))
        if (lengths[1:] == lengths[0] + 1).all() and lengths[0] > 1 and labelled_rows and not has_corner:
            for array in (table.cells, table.numbers, table.is_text, table.in_line):
                array[0] = np.roll(array[0], 1)
    table = table[:, (table.cells != "").any(axis=0)]
    margins = table.numbers[0, 1:], table.numbers[1:, 0]
    if not table.cells[0, 0] and all(headings.counts_up(margin) and not margin[0] for margin in margins):
        return table[1:, 1:]
    return table


def _labelled_column(table: Table) -> tuple[int, int] | None:
    """The cell that heads a column of wavelengths or, failing that, of band numbers."""
    texts = sorted(np.argwhere(table.is_text[:_HEADING_ROWS]).tolist(), key=lambda at: -at[0])
    for form in (headings.WAVELENGTH, headings.BAND, headings.UNIT):
        for row, column in (at for at in texts if form.fullmatch(table.cells[*at][:80])):
            below = table[row + 1 :, column]
            found = headings.positions(below)
            found = found[~np.isnan(found)]
            if 2 * len(found) <= below.is_text.sum() or not len(found):
                continue
            beside = table.numbers[row, column + 1 :]
            numbered_rows = headings.counts_up(found) or not headings.could_be_wavelengths(found)
            numbered_rows &= form is not headings.BAND or len(found) <= len(beside)
            if not (numbered_rows and headings.could_be_wavelengths(beside[~np.isnan(beside)])):
                return row, column
    return None


def _runs_further_across(table: Table, row: int, column: int) -> bool:
    beside = table.numbers[row, column + 1 :]
    beside = beside[~np.isnan(beside)]
    return len(beside) > table.is_number[row:, column].sum() and headings.are_wavelengths(beside)


def _heading_row(table: Table, first: int) -> int | None:
    """The row that gives each column's wavelength or, failing that, its band number."""
    numeric_columns = table.is_number[first:].any(axis=0).sum()
    numbered = None
    for row in range(max(0, first - 5), min(first + 3, len(table.cells))):
        found = headings.positions(table[row])
        at = np.flatnonzero(~np.isnan(found))
        if len(at) < 2 or 2 * len(at) <= numeric_columns:
            continue
        labels = [cell for cell in table.cells[row, : at[0]] if cell]
        if any(headings.WAVELENGTH.fullmatch(label) for label in labels):
            return row
        if row > first + (numbered == first):
            continue
        named = _names_its_rows(labels) or (not labels and table.is_text[row + 1 :, : at[0]].any())
        if headings.are_band_numbers(found[at]):
            as_bands = _are_band_labels(table[row, at])
            has_axis = headings.are_wavelengths(table.numbers[row + 1 :, table.is_number[-1].argmax()])
            if (named or as_bands or any(map(headings.BAND.fullmatch, labels))) and not has_axis:
                numbered = row
        elif (
            named
            or headings.are_wavelengths(found[at])
            or (
                headings.could_be_wavelengths(found[at])
                and (table.is_text[row, at].all() or at[0] > len(labels))
            )
        ):
            return row
    return numbered


def _names_its_rows(labels: list[str]) -> bool:
    forms = (headings.NAME, headings.CLASS, headings.IDENTIFIER)
    return any(form.fullmatch(label) for form in forms for label in labels)


def _is_corner_of_matrix(table: Table, row: int, column: int) -> bool:
    """Whether the first column makes a longer run of wavelengths than the first row."""
    below = table.numbers[row + 1 :, column]
    return column == 0 and len(below) > table.cells.shape[1] and headings.are_wavelengths(below)


def _unlabelled(table: Table, first: int, column: int) -> Layout:
    body = table[first:]
    rows = body.is_number.any(axis=1)
    if column and _are_band_labels(body[rows, 0]):
        return Layout(table, 0, first)
    if 2 * body.is_text[rows, :column].any(axis=1).sum() > rows.sum() and body.is_number[0].sum() > 1:
        heading = first > 0 and bool(table.is_text[first - 1, column:].any())
        _refuse_doubt(body[0], "row", heading)
        return Layout(table[first - heading :].transposed(), None, 0, turned=True)

    numbered = headings.counts_up(body.numbers[0, body.is_number[0]]) and len(body.cells) > 2
    start = first + numbered
    # Bands with no values have only a wavelength.
    while (
        not numbered and start and table.is_number[start - 1, column] and not table.is_text[start - 1].any()
    ):
        start -= 1
    column = int(table.is_number[start].argmax())
    columns = np.flatnonzero(table.is_number[start:].any(axis=0))
    index = None
    for candidate in columns[:2]:
        values = table.numbers[start:, candidate]
        values = values[~np.isnan(values)]
        if headings.are_wavelengths(values):
            note = "The first column of numbers was taken as the wavelengths."
            return Layout(table, int(candidate), start, note=note)
        if not headings.are_band_numbers(values) or len(values) < 3:
            _refuse_doubt(table[start:, candidate], "column", False)
            break
        index = int(candidate) if index is None else index
    if start and table.is_text[start - 1, columns].sum() >= len(columns) - (index is not None):
        return Layout(table, index, start)

    _refuse_doubt(table[start], "row", False)
    matrix = table[start:, columns[columns != index]]
    turned = spectra_as_rows(matrix.numbers) is matrix.numbers
    note = f"The table has no headings; each {'row' if turned else 'column'} was taken as a spectrum."
    return Layout(matrix.transposed() if turned else matrix, None, 0, turned, note)


def _are_band_labels(run: Table) -> bool:
    """Cells such as "Band 1", "Band 2" or "400 nm", "410 nm", and not a few samples called B1, B2."""
    found = headings.positions(run)
    if not run.is_text.all() or np.isnan(found).any():
        return False
    is_band = re.match(r"band|channel" if len(found) < 8 else "b|ch", run.cells[0], re.IGNORECASE)
    return bool(is_band or (headings.stated_unit(run.cells[0]) and headings.are_wavelengths(found)))


def _refuse_doubt(run: Table, what: str, is_headed: bool) -> None:
    values = run.numbers[run.is_number]
    low = values.min() * (1000 if values.max() < 250 else 1) if len(values) else 0
    beyond_reflectance = len(values) and values.max() > 0.75
    if not is_headed and beyond_reflectance and low >= 340 and headings.could_be_wavelengths(values):
        raise UnmixError(
            f"line {run.lines[0]}: the {what} that starts {values[0]:g}, {values[1]:g} may be wavelengths "
            f"or a spectrum; head a {what} of wavelengths with 'wavelength', or of band numbers with 'band'"
        )
