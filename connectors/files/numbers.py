"""Numbers as spreadsheets write them: with a decimal comma, marks between thousands or a currency sign."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import mask
from connectors.errors import InputError

_WRAPPING = ' \t"$€£¥\xa0'
_SPACES = " '’\xa0\u202f"
_OTHER = {".": ",", ",": "."}


def _grouped(decimal: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{_OTHER[decimal]}{_SPACES}]\d{{3}})+([{decimal}]\d*)?$"


def decimal_mark(cells: Sequence[str], delimiter: str, file: object) -> str:
    """The mark that more of a file's first numbers need. `1,234` needs neither.

    >>> decimal_mark(["1,234", "1.234,5"], "\\t", "a.tsv"), decimal_mark(["$1,234", "12.5"], ",", "a.csv")
    (',', '.')
    """
    cells = [cell.strip(_WRAPPING) for cell in cells]
    numbers = [re.compile(rf"{_grouped(mark)}|[-+]?\d*([{mark}]\d*)?([eE][-+]?\d+)?$") for mark in ".,"]
    point, comma = (sum(bool(number.match(cell)) for cell in cells) for number in numbers)
    if point != comma:
        return "." if point > comma else ","
    open_to_doubt = [cell for cell in cells if re.fullmatch(r"\d+,\d{3}", cell)]
    if open_to_doubt and delimiter != ";":
        raise InputError(
            f"{file}: the comma in {open_to_doubt[0]} may mark decimals or thousands; "
            "save the file with decimal points, or with semicolons and decimal commas"
        )
    return "," if open_to_doubt else "."


def plain_numbers(column: pa.Array, decimal: str) -> pa.Array:
    """Text with a decimal point and nothing else around the digits. What is no number stays no number.

    >>> plain_numbers(pa.array(["1.234,5", "7 €", "0,5", "1,2,3"]), ",").to_pylist()
    ['1234.5', '7', '0.5', '1.2.3']
    """
    if column.type not in (pa.string(), pa.large_string()):
        return column
    odd = ~mask(pc.ascii_is_decimal(pc.replace_substring(column, ".", "") if decimal == "." else column))
    text = pc.utf8_trim(column.filter(odd), _WRAPPING)
    ungrouped = pc.replace_substring_regex(text, f"[{_OTHER[decimal]}{_SPACES}]", "")
    text = pc.if_else(pc.match_substring_regex(text, _grouped(decimal)), ungrouped, text)
    return pc.replace_with_mask(column, odd, pc.replace_substring(text, decimal, "."))
