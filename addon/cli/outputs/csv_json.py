"""Columns of results as the rows of a CSV or JSON file.

No row is ever a Python object. Each column becomes pieces of text of one width, padded with zero
bytes; the pieces are laid side by side, and dropping the padding leaves the file's bytes.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..table.cells import Cells, Texts, bytes_of, holds_any, width_of
from ..table.number_parsing import looks_like_number
from ..table.numbers import Numbers
from .number_format import print_numbers

Columns: TypeAlias = dict[str, NDArray[Any] | Numbers | Cells]
Piece: TypeAlias = Texts | bytes

CHUNK_ROWS = 8192
CHUNK_TEXT_BYTES = 1 << 24

_FORMULA_STARTS = b"=+-@\t\r\n"
_NEEDS_QUOTES = b',;"\t\r\n'
_NEEDS_JSON_ESCAPE = b'"\\' + bytes(range(1, 32))


def write_rows(file: BinaryIO, suffix: str, blocks: Iterable[Columns], threads: int = 1) -> None:
    """Write blocks of rows with the same columns one after another. There must be at least one."""
    is_json = suffix == ".json"
    print_rows = _json_rows if is_json else _csv_rows
    started = has_rows = False
    with ThreadPoolExecutor(threads) as pool:
        for columns in blocks:
            if not started:
                names = (_csv_text(name.encode()) for name in columns)
                file.write(b"[" if is_json else b",".join(names) + b"\n")
            started = True
            chunks = _chunks(columns)
            while some := list(islice(chunks, 4 * threads)):  # never far ahead of a slow disk
                for text in pool.map(print_rows, some):
                    file.write(text[1:] if is_json and not has_rows else text)
                    has_rows = True
    if is_json:
        file.write(b"\n]\n")


def _chunks(columns: Columns) -> Iterator[Columns]:
    """One long cell widens all the rows of its chunk, so such a chunk is made short."""
    texts = [column for column in columns.values() if isinstance(column, np.ndarray)]
    start, count = 0, len(next(iter(columns.values())))
    while start < count:
        width = sum(width_of(each[start : start + CHUNK_ROWS]) for each in texts)
        rows = slice(start, start + min(CHUNK_ROWS, CHUNK_TEXT_BYTES // (width + 1) + 1))
        yield {name: column[rows] for name, column in columns.items()}
        start = rows.stop


def _csv_rows(columns: Columns) -> memoryview:
    pieces: list[Piece] = []
    for column in columns.values():
        if isinstance(column, Numbers):
            given, values = column.texts, column.values.astype(float)
            pieces += print_numbers(values, b"") if given is None else [given]
        elif column.dtype.kind in "SO":
            pieces += _csv_texts(np.ascontiguousarray(column, "S"))
        else:
            pieces += print_numbers(column, b"")
        pieces.append(b",")
    return _side_by_side([*pieces[:-1], b"\n"])


def _json_rows(columns: Columns) -> memoryview:
    pieces: list[Piece] = []
    for name, column in columns.items():
        pieces.append(b'%s"%s": ' % (b", " if pieces else b",\n{", _json_text(name.encode())))
        if isinstance(column, Numbers):
            pieces += print_numbers(column.values.astype(float), b"null")
        elif column.dtype.kind in "SO":
            texts, filled = np.ascontiguousarray(column, "S"), column != b""
            escaped = _rewritten(texts, holds_any(texts, _NEEDS_JSON_ESCAPE), _json_text)
            pieces += [np.where(filled, b'"', b"null"), escaped, np.where(filled, b'"', b"")]
        elif column.dtype == bool:
            pieces.append(np.where(column, b"true", b"false"))
        else:
            pieces += print_numbers(column, b"null")
    return _side_by_side([*pieces, b"}"])


def _csv_texts(texts: Texts) -> list[Texts]:
    """`_csv_text` for a column. Negative numbers and commas are too common to take one by one."""
    matrix = bytes_of(texts)
    suspect = np.isin(matrix[:, 0], list(_FORMULA_STARTS))
    if suspect.any():
        rest = matrix[:, 1:]
        marks = (rest == ord(".")) | (rest == ord(","))
        plain = ((rest - ord("0") < 10) | (rest == 0) | marks).all(axis=1)
        suspect &= ~((matrix[:, 0] == ord("-")) & plain & (marks.sum(axis=1) < 2))
    suspect |= holds_any(texts, b'"')
    quotes = np.where(holds_any(texts, _NEEDS_QUOTES) & ~suspect, b'"', b"")
    return [quotes, _rewritten(texts, suspect, _csv_text), quotes]


def _csv_text(text: bytes) -> bytes:
    """An apostrophe stops a spreadsheet from taking text for a formula."""
    is_suspect = text != b"" and text != b"-" and text[0] in _FORMULA_STARTS
    if is_suspect and not looks_like_number(text.decode()):
        text = b"'" + text
    if text.translate(None, _NEEDS_QUOTES) != text:
        text = b'"' + text.replace(b'"', b'""') + b'"'
    return text


def _json_text(text: bytes) -> bytes:
    return json.dumps(text.decode(), ensure_ascii=False)[1:-1].encode()


def _rewritten(texts: Texts, rows: NDArray[np.bool_], rewrite: Callable[[bytes], bytes]) -> Texts:
    if not rows.any():
        return texts
    changed = np.array(list(map(cache(rewrite), texts[rows].tolist())))
    texts = texts.astype(np.promote_types(texts.dtype, changed.dtype))
    texts[rows] = changed
    return texts


def _side_by_side(pieces: list[Piece]) -> memoryview:
    blanks = [each if isinstance(each, bytes) else bytes(each.itemsize) for each in pieces]
    template = np.frombuffer(b"".join(blanks), np.uint8)
    count = next(len(each) for each in pieces if not isinstance(each, bytes))
    rows = np.tile(template, count)
    offset = 0
    for piece, blank in zip(pieces, blanks, strict=True):
        if not isinstance(piece, bytes):
            np.ndarray(count, piece.dtype, rows, offset, [len(template)])[:] = piece
        offset += len(blank)
    return rows[rows != 0].data
