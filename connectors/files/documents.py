"""JSON files as messages: one on each line, or the items of an array, or documents one after another."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from connectors.decoding.documents import MAX_MESSAGE_BYTES, LeftOut, documents
from connectors.decoding.messages import MessageReader
from connectors.errors import InputError
from connectors.files import text
from connectors.files.blocks import Block
from connectors.files.options import FileOptions
from connectors.files.sources import Source

LINE_SUFFIXES = (".jsonl", ".ndjson")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")


def is_json(source: Source) -> bool:
    named = source.name.suffix.lower() in (".json", *LINE_SUFFIXES)
    return named or bool(re.match(r'\s*(\[\s*)*\{\s*"', "".join(text.head_lines(source, 3))))


def json_blocks(source: Source, options: FileOptions) -> Iterator[Block]:
    """The rows, through the mapping, or without it if only that finds rows."""
    needs = [set(need.split()) for need in (*options.format.needs, "ledger")]
    for reader in filter(None, [options.messages, options.native_messages]):
        filled = (first := next(blocks := _blocks(source, reader))).filled()
        if filled & {"time", "date"} and any(need <= filled for need in needs):
            return chain([first], blocks)
    if not (first := next(blocks := _blocks(source, options.messages))).numbers.size:
        return chain([first], blocks)
    raise InputError(
        f"{first.place(0)}: no row has the fields that {options.market} needs; "
        f"name them among {', '.join(options.columns)}, or map them in the settings"
    )


def _blocks(source: Source, reader: MessageReader) -> Iterator[Block]:
    origin = f"{source} line"
    for messages, lines in _lines(source) if _has_one_a_line(source) else _values(source):
        rows = reader.read(messages, lambda index, lines=lines: f"{origin} {lines[index]}")  # type: ignore[misc]
        block = Block(rows.table, origin, np.array(lines, np.int64)[rows.message], rows.tally)
        yield replace(block, table=rows.table.select(sorted(block.filled()) or rows.table.column_names))


def _has_one_a_line(source: Source) -> bool:
    lines = [line.strip() for line in text.head_lines(source, 20) if line.strip()]
    if not lines:
        raise InputError(f"{source}: is empty")
    whole = sum(line[0] in "{[" and not isinstance(documents(line.encode())[0], LeftOut) for line in lines)
    likely = 2 * whole > len(lines) > 1 or source.name.suffix.lower() in LINE_SUFFIXES
    return likely and lines[0] not in ("{", "[", "[{")


def _lines(source: Source) -> Iterator[tuple[list[bytes], list[int]]]:
    """Some messages at a time, and the line on which each starts."""
    first = 1
    for block in text.blocks(source):
        lines = block.splitlines()
        numbers = [number for number, line in enumerate(lines, first) if line and not line.isspace()]
        yield [lines[number - first] for number in numbers], numbers
        first += len(lines)


def _values(source: Source) -> Iterator[tuple[list[bytes], list[int]]]:
    """Outer arrays are stepped into, so that only one of their items need fit in memory."""
    decode = json.JSONDecoder().raw_decode
    buffer, line, depth = "", 1, 0
    with text.open_text(source) as stream:
        for more in chain(iter(lambda: stream.read(text.BLOCK_BYTES), ""), [""]):  # An empty piece ends it.
            buffer += more
            messages, lines, position = [], [], 0
            while True:
                gap = _BETWEEN_VALUES.match(buffer, position)[0]  # type: ignore[index]
                depth += gap.count("[") - gap.count("]")
                line += gap.count("\n")
                position += len(gap)
                if position == len(buffer):
                    break
                try:
                    end = decode(buffer, position)[1]
                except (ValueError, RecursionError) as error:
                    if more and len(buffer) - position < MAX_MESSAGE_BYTES:
                        break
                    line += buffer.count("\n", position, getattr(error, "pos", position))
                    cause = f"over {MAX_MESSAGE_BYTES >> 20} MiB" if more else getattr(error, "msg", error)
                    raise InputError(f"{source} line {line}: is not valid JSON ({cause})") from error
                messages.append(buffer[position:end].encode(errors="replace"))
                lines.append(line)
                line += buffer.count("\n", position, end)
                position = end
            buffer = buffer[position:]
            yield messages, lines
    if depth:
        raise InputError(f"{source} line {line}: an array is not closed; the file may have been cut short")
