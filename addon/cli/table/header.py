"""Where a table begins, what separates its cells and what its columns are called."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from .number_parsing import looks_like_number

SEPARATORS = ("\t", ";", "|", " ", ",")  # the comma last, since it can be a decimal mark
HEAD_LINES = 200
MAX_COLUMNS = 1000

_FILLED_LINE = re.compile(r'^[ \t,;|"]*[^ \t,;|"\n].*', re.MULTILINE)
_UNIT = re.compile(r"[(\[]?(px|pixels?|m)[)\]]?", re.IGNORECASE)
_DECORATION = re.compile(r"[(\[]\s*(px|pixels?|m)\s*[)\]]|[\s_#'-]")


class TableError(ValueError):
    """What is wrong with a table. Whoever knows the file's name puts it in front."""


class Header(NamedTuple):
    separator: str
    names: list[str]  # one for each column; empty where the table gives none
    first_number: int  # the column of x or ox
    end: int  # where the rows begin in the text


class _Line(NamedTuple):
    number: int
    start: int
    end: int
    cells: dict[str, list[str]]  # for each separator that can split it


def find_header(text: str, required: Sequence[str], optional: Sequence[str]) -> Header:
    """Names that stand for a required or optional column come back spelt as given here."""
    lines = list(islice(_filled_lines(text), HEAD_LINES))
    if not lines:
        raise TableError("the table is empty")
    return _by_header(lines, required, optional) or _without_header(lines, required)


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader`. A space as the separator stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _filled_lines(text: str) -> Iterator[_Line]:
    for match in _FILLED_LINE.finditer(text):
        cells = {}
        for separator in SEPARATORS:
            with suppress(csv.Error):
                [row] = split_rows([match[0]], separator)
                while row and not row[-1].strip():
                    row.pop()
                cells[separator] = [cell.strip() for cell in row]
        yield _Line(text.count("\n", 0, match.start()) + 1, match.start(), match.end(), cells)


def _key(name: str) -> str:
    return _DECORATION.sub("", name.casefold())


def _by_header(
    lines: list[_Line], required: Sequence[str], optional: Sequence[str]
) -> Header | None:
    headers = list(_possible_headers(lines, required))
    if not headers:
        return None
    # A title can mention the columns too, so a header with numbers under it wins.
    index, separator, names, _ = min(headers, key=lambda each: (not each[3], each[1] == " "))
    header = lines[index]
    if len(names) > MAX_COLUMNS:
        raise TableError(f"line {header.number} has more than {MAX_COLUMNS:,} columns")
    for line in lines[:index]:
        cells = line.cells.get(separator, [])
        if len(cells) == len(names) and all(map(looks_like_number, cells)):
            raise TableError(f"line {line.number} has numbers above the header")
    names = _respell(names, [*required, *optional], header)
    below = dict(zip(names, _cells_below(lines, index, separator), strict=False))
    has_units = all(_UNIT.fullmatch(below.get(name, "")) for name in required[:2])
    return Header(separator, names, names.index(required[0]), lines[index + has_units].end + 1)


def _possible_headers(
    lines: list[_Line], required: Sequence[str]
) -> Iterator[tuple[int, str, list[str], bool]]:
    """Each one's index, separator and names, and whether numbers follow, which ends the search."""
    for index, line in enumerate(lines):
        for separator, cells in sorted(line.cells.items(), key=lambda each: each[0] == " "):
            names = cells[separator == " " and cells[:1] == ["#"] :]  # as NumPy writes a header
            keys = [_key(name) for name in names]
            if set(required) <= set(keys):
                below = zip(keys, _cells_below(lines, index, separator), strict=False)
                fits = set(required) <= {key for key, cell in below if looks_like_number(cell)}
                yield index, separator, names, fits
                if fits:
                    return


def _cells_below(lines: list[_Line], index: int, separator: str) -> list[str]:
    return lines[index + 1].cells.get(separator, []) if index + 1 < len(lines) else []


def _respell(names: list[str], known: Sequence[str], header: _Line) -> list[str]:
    for name in known:
        places = [place for place, each in enumerate(names) if each == name] or [
            place for place, each in enumerate(names) if _key(each) == name
        ]
        if len(places) > 1:
            raise TableError(f"line {header.number} has more than one column {name}")
        if places:
            names[places[0]] = name
    return names


def _without_header(lines: list[_Line], required: Sequence[str]) -> Header:
    """With no names to go by, the first row must have exactly the numbers that are needed."""
    wanted = f"a header that names the columns {', '.join(required)}"
    for index, line in enumerate(lines):
        for separator, cells in line.cells.items():
            numbers = [looks_like_number(cell) for cell in cells]
            if sum(numbers) != len(required) or cells[0].startswith("# "):
                continue
            if separator == " " and not all(numbers):
                continue  # a sentence
            # What looks like a row is not a title: it is a bad row, or a header in other words.
            for above in lines[max(index - 1, 0) : index]:
                words = above.cells.get(separator, [])
                if sum(map(bool, words)) >= len(required) and len(words) <= len(cells) + 1:
                    raise TableError(
                        f"line {above.number} is neither a row of numbers nor {wanted}"
                    )
            unused = iter(required)
            names = [next(unused) if is_number else "" for is_number in numbers]
            return Header(separator, names, numbers.index(True), line.start)
        if any(cells and all(map(looks_like_number, cells)) for cells in line.cells.values()):
            raise TableError(
                f"line {line.number} does not have exactly {len(required)} numbers, "
                f"so the table needs {wanted}"
            )
    raise TableError(f"found no rows of numbers, and not {wanted}")
