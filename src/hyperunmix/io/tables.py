"""Delimited text, as people and spreadsheets save it."""

import re

# Apostrophes count too, so that a name which really starts with one can be told from an escaped name.
_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")


def text_cell(text: str) -> str:
    """`text` in a form that no spreadsheet runs as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain_text(cell: str) -> str:
    """Undo `text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
