"""Bytes to text, whatever the encoding and the line ends."""

import io
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, register_error
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from connectors.errors import InputError
from connectors.files.sources import HEAD_BYTES, Source, find_sources

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
BLOCK_BYTES = 8 << 20
LONGEST_LINE = 64 << 20
HIGH_BYTES = bytes(range(128, 256))

# A head in ASCII leaves the encoding open, so a later byte that is not UTF-8 is Windows-1252.
register_error("cp1252", lambda bad: (bad.object[bad.start : bad.end].decode("cp1252", "replace"), bad.end))  # type: ignore[union-attr]


def read_text(path: Path) -> str:
    """The whole of a small file, with `\\n` for every line end."""
    with open_text(find_sources([path])[0]) as text:
        return text.read()


@contextmanager
def open_text(source: Source) -> Iterator[io.TextIOWrapper]:
    with source.open() as stream:
        yield io.TextIOWrapper(stream, _encoding(source), errors="cp1252")


def head_lines(source: Source, count: int) -> list[str]:
    with open_text(source) as text:
        return [line.rstrip("\n") for _ in range(count) if (line := text.readline(1 << 20))]


def blocks(source: Source, skip: int = 0) -> Iterator[bytes]:
    """The file after its first `skip` lines, as blocks of whole lines in UTF-8."""
    plain = _encoding(source) == "utf_8" and source.head.count(b"\r") <= source.head.count(b"\r\n") + 1
    with source.open() if plain and b"\n" in source.head else open_text(source) as stream:
        for _ in range(skip):
            stream.readline()
        while start := stream.read(BLOCK_BYTES):
            end = stream.readline(LONGEST_LINE)
            if len(end) == LONGEST_LINE:
                raise InputError(f"{source}: has a line of more than {LONGEST_LINE >> 20} MiB")
            if isinstance(block := start + end, bytes) and not block.isascii():  # type: ignore[operator]
                block = block.decode(errors="cp1252")
            yield block if isinstance(block, bytes) else block.encode()


def _encoding(source: Source) -> str:
    # A long file's head may end inside a character. Rows of figures look like noise, so none is too noisy.
    is_cut = len(source.head) == HEAD_BYTES and not source.head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    head = source.head.rstrip(HIGH_BYTES) if is_cut else source.head
    matches = from_bytes(head, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    # Other text is hardly ever valid UTF-8, while UTF-8 with few signs can look likelier as cp1252.
    if not (match := next((m for m in matches if m.encoding == "utf_8"), matches.best())):
        raise InputError(f"{source}: is not text; save it as UTF-8")
    return "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding
