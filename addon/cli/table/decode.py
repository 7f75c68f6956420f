"""A table's file as text, within the limits on its size."""

from itertools import islice
from typing import BinaryIO

from .header import TableError

MAX_LINES = 50_000_000
MAX_BYTES = 4 << 30
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_TOO_LARGE = f"the limit is {MAX_LINES:,} lines and {MAX_BYTES >> 30} GiB; split the table"


def read_bytes(file: BinaryIO) -> bytes:
    if file.seekable():  # only a lower bound, since Windows' pipes give the size of their buffer
        start = file.tell()
        if file.seek(0, 2) - start > MAX_BYTES:
            raise TableError(_TOO_LARGE)
        file.seek(start)
    data = b"".join(islice(iter(lambda: file.read(1 << 26), b""), (MAX_BYTES >> 26) + 1))
    if len(data) > MAX_BYTES:
        raise TableError(_TOO_LARGE)
    return data


def decode_text(data: bytes, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    if data.count(b"\n") > MAX_LINES:
        raise TableError(_TOO_LARGE)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise TableError(
            "this is a workbook or an archive; save the sheet as CSV, or the array as .npy"
        )
    # Judged on one byte, the first encoding that fits wins. Judged by language, which a table of
    # numbers hardly has, some UTF-8 would pass for Windows-1252.
    encodings = [encoding] if encoding else ENCODINGS
    match = from_bytes(data, cp_isolation=encodings, steps=1, chunk_size=1).best()
    if match is None:
        known = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise TableError(f"this is not {known} text; name its encoding with --encoding")
    text = str(match).removeprefix("\ufeff")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise TableError(f"line {line} has a control character; try --encoding utf-16le")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
