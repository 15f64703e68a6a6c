"""A workbook's sheets, each as the CSV file that it could be saved as."""

import csv
import io
from collections.abc import Iterator
from functools import partial

from connectors.errors import InputError
from connectors.files.sources import WORKBOOK_SUFFIXES, Source


def sheets(source: Source) -> Iterator[Source]:
    """Those that are visible and not empty. Any other file is its own one sheet."""
    if source.name.suffix.lower() not in WORKBOOK_SUFFIXES:
        yield source
        return
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        with source.open() as stream, load_workbook(stream) as book:
            names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
            found = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"{source}: cannot be read as a workbook: {error}") from error
    if not (filled := {name: sheet for name, sheet in found.items() if sheet.height}):
        raise InputError(f"{source}: is empty")
    for name, sheet in filled.items():
        text = io.StringIO()
        csv.writer(text, "excel-tab").writerows(map(_cell, row) for row in sheet.to_python(False))
        content = partial(io.BytesIO, text.getvalue().encode())
        yield Source(source.path.parent / source.name, 0, content, name if len(filled) > 1 else "")


def _cell(value: object) -> object:
    """A workbook has no integers, but a date, a Unix time or a ticker may be one."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
