"""A typed table, as CSV or XLSX. Both are read by the same rules."""

import csv
import re
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from pripro_client.importers.files import MAX_WHOLE_BYTES, File
from pripro_client.importers.typed import MAX_ROWS, Found, read_typed
from pripro_common.errors import InputError
from pripro_common.tables.reading import MAX_BYTES, MAX_TITLE_LINES

_COLUMNS = 100


def wants(file: File) -> bool:
    if file.name.endswith((".csv.gz", ".xlsx")) or file.head.startswith(b"PK"):
        return True
    if file.name.endswith((".csv", ".tsv")) and file.head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return True  # So that it is told to be UTF-8.
    return bool(re.search(rb'(?im)(^|[,;\t|\r])[ "\xc2\xa0]*steps[ "\xc2\xa0:*]*([,;\t|\r]|$)', file.head))


def read(file: File, zone: ZoneInfo | None) -> Found:
    if file.size > min(MAX_BYTES, MAX_WHOLE_BYTES):
        raise InputError(f"{file.path} is too large: the limit for a table is {MAX_WHOLE_BYTES:,} bytes")
    with file.copy(".gz" * file.name.endswith(".gz")) as copy:
        table = _as_csv(copy, file.path) if file.head.startswith(b"PK") else copy
        try:
            return read_typed(table, zone)
        except InputError as error:
            raise type(error)(str(error).replace(str(table), file.path)) from None


def _as_csv(path: Path, shown: str) -> Path:
    """The first sheet with a steps column, row for row."""
    import openpyxl  # With defusedxml installed, it refuses entities.

    with path.open("rb") as stream, path.with_suffix(".csv").open("w", encoding="utf-8", newline="") as out:
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            for top in sheet.iter_rows(max_row=MAX_TITLE_LINES, max_col=_COLUMNS, values_only=True):
                if "steps" in (cells := [_text(cell).lower() for cell in top]) and sum(map(bool, cells)) > 1:
                    width = max(number for number, cell in enumerate(cells, 1) if cell)
                    rows = islice(sheet.iter_rows(max_col=width, values_only=True), MAX_ROWS + 1)
                    csv.writer(out).writerows(map(_text, row) for row in rows)
                    return path.with_suffix(".csv")
    raise InputError(f"{shown} has no sheet with a steps column beside a date and time")


def _text(cell: object) -> str:
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second, microseconds=cell.microsecond)
    if isinstance(cell, timedelta):
        return str(timedelta(seconds=round(cell.total_seconds())))
    if isinstance(cell, datetime):  # Spreadsheets hold times as fractions, so 8:00 may be just before it.
        moment = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
        return str(moment.time()) if moment.year <= 1904 else str(moment).removesuffix(" 00:00:00")
    if isinstance(cell, float):
        return f"{cell:.0f}" if abs(cell - round(cell)) < 1e-6 else f"{cell:.6f}"
    return "" if cell is None else " ".join(str(cell).split())
