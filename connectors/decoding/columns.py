"""Loosely typed Arrow columns as numbers and names. A value that cannot be read costs only its own row.

What a value means never depends on its neighbours, so `1.5` and `"1.5"` give the same number in any batch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

UNREADABLE = np.iinfo(np.int64).min
"""Stands for a missing or faulty value in an integer array, as NaN does among floats."""

MAX_NAME_LENGTH = 64
LARGEST_EXACT_FLOAT = 2.0**53

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_INTEGER = r"^-?\d{1,19}$"
_BLANK = pa.array(["", "NaN", "nan"])
_FORMULA_SIGNS = pa.array(["=", "+", "-", "@"])


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column in one piece."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column in one piece, without dictionary encoding."""
    column = whole(column)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def mask(flags: pa.Array) -> Mask:
    """Arrow booleans as a NumPy mask, in which null is false."""
    return np.asarray((flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False))


def filled(column: pa.Array) -> Integers:
    """An int64 column in NumPy, with `UNREADABLE` for null."""
    return np.asarray((column.fill_null(UNREADABLE) if column.null_count else column).to_numpy())


def cast_or_null(column: pa.Array, to: pa.DataType) -> pa.Array:
    """Arrow's cast, with null for each value that it refuses. These are found by halving: keep them rare."""
    try:
        return column.cast(to)
    except pa.ArrowNotImplementedError:
        return pa.nulls(len(column), to)
    except pa.ArrowInvalid:
        if len(column) == 1:
            return pa.nulls(1, to)
        half = len(column) // 2
        return pa.concat_arrays([cast_or_null(column[:half], to), cast_or_null(column[half:], to)])


def parse(text: pa.Array, pattern: str, to: pa.DataType) -> pa.Array:
    """Cast the strings that match `pattern`; the others become null."""
    return cast_or_null(pc.if_else(pc.match_substring_regex(text, pattern), text, None), to)


def texts(column: pa.Array) -> pa.Array:
    """Any column as trimmed strings; a list becomes its JSON.

    >>> texts(pa.array([[14, 37], None])).to_pylist()
    ['[14,37]', None]
    """
    column = plain(column)
    if pa.types.is_nested(column.type):
        encode = msgspec.json.Encoder(enc_hook=str).encode
        column = pa.array([None if cell is None else encode(cell) for cell in column.to_pylist()])
    return pc.ascii_trim_whitespace(cast_or_null(column, pa.string()))


def is_number(column: pa.Array) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def present(column: pa.Array) -> Mask:
    """Which cells hold anything. Null, NaN and empty text are what tables put in the unused ones."""
    if column.null_count == len(column):
        return np.zeros(len(column), np.bool_)
    column = plain(column)
    if pa.types.is_floating(column.type):
        return ~np.isnan(floats(column))
    if is_number(column) or pa.types.is_temporal(column.type):
        return mask(column.is_valid())
    return mask(column.is_valid()) & ~mask(pc.is_in(texts(column), _BLANK))


def floats(column: pa.Array) -> Floats:
    """Numbers, or their text, as float64; NaN for anything else.

    >>> floats(pa.array(["1.5", " 2e3 ", "1,5", None]))
    array([1.5e+00, 2.0e+03,     nan,     nan])
    """
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    column = plain(column)
    if is_number(column):
        numbers = column.cast(pa.float64(), safe=False)
    else:
        text = texts(column)
        try:
            numbers = text.cast(pa.float64())
        except pa.ArrowInvalid:
            numbers = parse(text, _NUMBER, pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def integers(column: pa.Array) -> Integers:
    """Whole numbers, exactly; `UNREADABLE` for anything else, such as a float too large to be exact.

    >>> integers(pa.array(["9007199254740993", "1e6", "1.5"])).tolist() == [2**53 + 1, 10**6, UNREADABLE]
    True
    """
    if column.null_count == len(column):
        return np.full(len(column), UNREADABLE)
    column = plain(column)
    if pa.types.is_integer(column.type):
        return filled(cast_or_null(column, pa.int64()))
    if pa.types.is_floating(column.type):
        return _exact(floats(column))
    text = texts(column)
    exact = filled(parse(text, _INTEGER, pa.int64())).copy()
    others = exact == UNREADABLE
    exact[others] = _exact(floats(text.filter(others)))
    return exact


def _exact(numbers: Floats) -> Integers:
    exact = (np.abs(numbers) <= LARGEST_EXACT_FLOAT) & (numbers == np.floor(numbers))
    return np.where(exact, numbers, UNREADABLE).astype(np.int64)


def distinct(column: pa.Array) -> tuple[NDArray[np.intp], pa.Array]:
    """Each row's index into the column's distinct values, and those as text; null is one of them."""
    if not pa.types.is_dictionary(column.type) or column.null_count:
        column = plain(column)
        if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
            column = texts(column)
        column = column.dictionary_encode(null_encoding="encode")
    return column.indices.to_numpy().astype(np.intp), texts(column.dictionary)


def names(column: pa.Array) -> pa.Array:
    """Text that is fit to be a name, else null: short, printable, and no spreadsheet's formula.

    >>> names(pa.array([" AAPL ", "<script>", "=1+1", "a\\nb", ""])).to_pylist()
    ['AAPL', '<script>', None, None, None]
    """
    text = texts(column)
    if not mask(pc.string_is_ascii(text.drop_null())).all():
        text = pc.utf8_normalize(text, "NFKC")
    length = pc.utf8_length(text).to_numpy(zero_copy_only=False)
    formula = mask(pc.is_in(pc.utf8_slice_codeunits(text, 0, 1), _FORMULA_SIGNS))
    fit = (length > 0) & (length <= MAX_NAME_LENGTH) & mask(pc.utf8_is_printable(text)) & ~formula
    return text if fit.all() else pc.if_else(fit, text, None)


@dataclass(frozen=True)
class Labels:
    """A column with few distinct names, so that Python sees each of them once."""

    codes: NDArray[np.intp]
    values: list[str]
    """Empty where the cell holds no name."""

    @classmethod
    def of(cls, column: pa.Array) -> "Labels":
        codes, values = distinct(column)
        return cls(codes, [name or "" for name in names(values).to_pylist()])

    def renamed(self, rename: Callable[[str], str]) -> "Labels":
        return Labels(self.codes, [rename(name) for name in self.values])

    def aliased(self, aliases: Mapping[str, str]) -> "Labels":
        if not aliases:
            return self
        renamed = pa.array([aliases.get(name, name) for name in self.values], pa.string())
        return Labels(self.codes, names(renamed).fill_null("").to_pylist())

    def where(self, test: Callable[[str], bool]) -> Mask:
        passed = np.array([test(name) for name in self.values], np.bool_)
        return passed.take(self.codes) if passed.any() else np.zeros(len(self.codes), np.bool_)

    def __getitem__(self, rows: NDArray[np.intp]) -> "Labels":
        return Labels(self.codes[rows], self.values)

    def take(self, rows: NDArray[np.intp]) -> pa.Array:
        return pa.array(self.values, pa.string()).take(self.codes[rows])

    def ranks(self) -> Integers:
        """Each row's place in alphabetical order, below `len(values)`; equal names share one."""
        rank = {name: place for place, name in enumerate(sorted(self.values))}
        return np.array([rank[name] for name in self.values], np.int64).take(self.codes)

    def within(self, periods: NDArray[np.integer]) -> Integers:
        """A number for each row's period and name, which sorts by period and then by name."""
        return self.ranks() + periods * np.int64(len(self.values))
