"""A table's file as text, within the limits on its size."""

from typing import BinaryIO

from .grid import CELL_END, ROW_END, TableError

MAX_LINES = 50_000_000
MAX_BYTES = 4 << 30
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(file: BinaryIO, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    data = file.read(MAX_BYTES + 1) if not file.seekable() else _read_sized(file)
    if len(data) > MAX_BYTES or data.count(b"\n") > MAX_LINES:
        raise _too_large()
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise TableError("this is a workbook or an archive; save the sheet as CSV")
    # Judged on one byte, the first encoding that fits wins. Judged by language, which a table of
    # numbers hardly has, some UTF-8 would pass for Windows-1252.
    encodings = [encoding] if encoding else ENCODINGS
    match = from_bytes(data, cp_isolation=encodings, steps=1, chunk_size=1).best()
    if match is None:
        known = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise TableError(f"this is not {known} text; name its encoding with --encoding")
    text = str(match).removeprefix("\ufeff")
    if places := [text.find(mark) for mark in ("\0", CELL_END, ROW_END) if mark in text]:
        line = text.count("\n", 0, min(places)) + 1
        raise TableError(
            f"line {line} has a control character; UTF-16 may need --encoding utf-16le"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_sized(file: BinaryIO) -> bytes:
    start = file.tell()
    size = file.seek(0, 2) - start
    if size > MAX_BYTES:
        raise _too_large()
    file.seek(start)
    return file.read(size)


def _too_large() -> TableError:
    return TableError(
        f"the limit is {MAX_LINES:,} lines and {MAX_BYTES >> 30} GiB; split the table"
    )
