import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raypick.cli.table import decode, grid
from raypick.cli.table.header import Header, TableError
from raypick.cli.table.read import PIXELS, RAYS, read_table


def read(text, kind=PIXELS, **keywords):
    data = text if isinstance(text, bytes) else text.encode()
    return read_table(io.BytesIO(data), kind, **keywords)


def strings(cells):
    return [each.decode() for each in cells]


def pixels(text, **keywords):
    return read(text, **keywords).vectors("xy", slice(None)).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1200.5,2\n-3,4.25\n",
        "x,y\r\n1200.5,2\r\n-3,4.25",
        "x,y\r1200.5,2\r-3,4.25\r",
        "\ufeffX;Y\n1200,5;2\n-3;4,25\n",
        "y\tx\n2\t1200,5\n4,25\t-3\n",
        "  x     y\n  1200.5  2 \n -3\t4.25\n",
        "x , y\n1200.5 , 2\n-3 , 4.25\n",
        "| x | y |\n| 1200.5 | 2 |\n| -3 | 4.25 |\n",
        '"x","y"\n"1200,5","2"\n"-3","4,25"\n',
        'x,y\n"1,200.5",2\n-3,4.25\n',
        "x;y\n1.200,5;2\n-3;4,25\n",
        "x;y\n1\u202f200,5;2\n\u22123;4,25\n",
        "x,y\n1.2005E+03,+2.\n-3,425e-2\n",
        "X (px),Y [px]\n1200.5,2\n-3,4.25\n",
        "x,y\npx,px\n1200.5,2\n-3,4.25\n",
        "Marks for shot 12, take 3\n\n,,\nx,y\n\n1200.5,2\n,\n \n-3,4.25\n\n",
        "The x and y of marks\nx y\n1200.5 2\n-3 4.25\n",
        "sep=;\nx;y\n1200.5;2\n-3;4.25\n",
        ",x,y,,\n,1200.5,2,,\n,-3,4.25,,\n",
        "# x y\n1200.5 2\n# 5 6\n-3 4.25\n",
        "# x,y\n1200.5,2\n# left out, for now, or so\n-3,4.25\n",
        "1200.5,2\n-3,4.25\n",
        "1200.5, 2\n-3, 4.25\n",
        "1200.5 ,2\n-3 ,4.25\n",
        "1200,5 2\n-3 4,25\n",
        "1200,5;2\n-3;4,25\n",
        "Marks of shot 12\n1200.5,2\n-3,4.25\n",
        "left eye,1200.5,2\nnose,-3,4.25\n",
        "X,Y,x,y\n7,7,1200.5,2\n7,7,-3,4.25\n",
    ],
)
def test_every_spelling_of_one_table(text):
    assert pixels(text) == [[1200.5, 2], [-3, 4.25]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("label", ["é", "Tür, Größe", "“a” – £5 °"])
def test_encodings(encoding, label):
    table = read(f"x;y;label\n1;2;{label}\n".encode(encoding))
    assert strings(table.others["label"]) == [label]


@pytest.mark.parametrize(
    ("encoding", "label"), [("cp932", "窓の左上"), ("cp1251", "Привет мир окно")]
)
def test_other_encodings_are_named(encoding, label):
    data = f"x,y,label\n1,2,{label}\n".encode(encoding)
    assert strings(read(data, encoding=encoding).others["label"]) == [label]


def test_text_that_fits_no_encoding_is_refused():
    with pytest.raises(TableError, match="--encoding"):
        read("x,y,label\n1,2,窓の左上\n".encode("cp932"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Title\n\nx,y\n1,2\n\n3,four\n", "line 6, column y: 'four' is not a number"),
        ('x,y,note\n1,2,"two\nlines"\n,4,a\n', "line 4, column x: an empty cell"),
        ("x,y\n1,b\na,2\n", "line 2, column y"),
        ("x,y\n1\n", "line 2, column y"),
        ("x,y\nnan,1\n", "line 2, column x"),
        ("x,y\n1e999,1\n", "line 2, column x"),
        ("x,y\n1_0,1\n", "line 2, column x"),
        ("x,y\n#N/A,1\n", "line 2, column x"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 cells for 2 columns; is a decimal comma"),
        ("id x y z\n1 2 3 4\n2 3 4\n", "line 3 has 3 cells"),
        ("x;y\n1,5;2.5\n", "line 2, column x"),
        ('x,y,a\n1,2,b\n1,2,"open\n3,4,c\n', "line 3 has a quoted cell"),
        ("x,y,x\n1,2,3\n", "more than one column x"),
        ("row,column\n1,2\n", "line 1 is neither a row of numbers nor a header"),
        ("1,oops\n1,2\n", "line 1 is neither"),
        ("1,2,3\n4,5,6\n", "exactly 2 numbers"),
        ("1,2\nx,y\n3,4\n", "line 1 has numbers above the header"),
        ("x,y,frame\n1,2,3.5\n", "line 2, column frame"),
        ("a,x,y\nb,1,2\nc,3,4\nTotal,4,6\n", "line 4 sums up"),
        ("x,y\n1,\0", "line 2 has a control character"),
        ("PK\3\4sheet", "workbook"),
    ],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(TableError, match=cause):
        read(text)


@given(st.text(st.characters(categories=["L", "N", "S"], codec="utf-8"), min_size=1, max_size=9))
def test_utf_8_is_never_taken_for_anything_else(label):
    assert strings(read(f"x,y,label\n1,\u22122,{label}\n").others["label"]) == [label]


def test_whole_numbers_with_a_space_after_the_comma():
    assert pixels("1200, 540\n3, 4\n") == [[1200, 540], [3, 4]]


def test_a_zero_direction_names_its_line():
    with pytest.raises(TableError, match=r"line 3, column dx.*no direction"):
        read("ox,oy,oz,dx,dy,dz\n0,0,0,0,0,1\n1,1,1,0,0,0\n", RAYS)


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [("x\ty\n1,234\t5\n", 1234, 1.234), ("x;y\n1.234;5\n7;8\n", 1.234, 1234)],
)
def test_a_mark_in_doubt_is_never_guessed(text, as_point, as_comma):
    with pytest.raises(TableError, match=r"line 2, column x.*--decimal"):
        read(text)
    assert pixels(text, decimal=".")[0][0] == as_point
    assert pixels(text, decimal=",")[0][0] == as_comma


def test_three_decimals_alone_are_no_doubt():
    for text in ("x;y\n960,500;540,250\n", "x;y\n960.500;540.250\n"):
        assert pixels(text) == [[960.5, 540.25]]


def test_unnamed_repeated_and_short_columns():
    table = read(",x,y,a,a\n0,1,2,b,c\n# 1,3,4\n")
    assert table.names == ["column_1", "x", "y", "a", "a_5"]
    assert [strings(cells) for cells in table.others.values()] == [
        ["0", "# 1"],
        ["b", ""],
        ["c", ""],
    ]


def test_limits(monkeypatch, tmp_path):
    with (tmp_path / "huge.csv").open("w+b") as file:
        file.truncate(decode.MAX_BYTES + 1)
        with pytest.raises(TableError, match="the limit is"):
            read_table(file, PIXELS)
    with pytest.raises(TableError, match="the limit is 50,000,000 lines"):
        read(b"\n" * (decode.MAX_LINES + 1))
    with pytest.raises(TableError, match="line 2 has a cell of more than"):
        read("x,y,a\n1,2," + "a" * 200_000)


NUMBERS = st.floats(-1e5, 1e5).map(lambda value: round(value, 2))
LABELS = st.text("ab1 ,;|\t\"'\né=-.", max_size=8).map(lambda text: text.strip(" \t"))


@settings(max_examples=300)
@given(
    rows=st.lists(st.fixed_dictionaries({"x": NUMBERS, "Y": NUMBERS, "a": LABELS}), min_size=1),
    names=st.permutations(["x", "Y", "a"]),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Marks, 2 takes\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_what_a_spreadsheet_writes_is_read_back(
    rows, names, separator, decimal, quoting, title, encoding
):
    text = io.StringIO()
    writer = csv.DictWriter(text, names, delimiter=separator, quoting=quoting)
    writer.writeheader()
    for row in rows:
        writer.writerow(row | {name: str(row[name]).replace(".", decimal) for name in "xY"})
    table = read((title + text.getvalue()).encode(encoding))
    assert table.vectors("xy", slice(None)).tolist() == [[row["x"], row["Y"]] for row in rows]
    assert strings(table.others["a"]) == [row["a"] for row in rows]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*'a,,"""\n', '","', '"\n"']), max_size=14).map("".join))
def test_quotes_are_read_as_the_csv_module_reads_them(text):
    width = max(map(len, csv.reader(io.StringIO(text))), default=0) or 1
    header = Header(",", [""] * width, 0, 0)
    try:
        rows = list(csv.reader(io.StringIO(text), strict=True))
    except csv.Error:
        with pytest.raises(TableError, match="quoted cell"):
            grid.Grid(text, header)
        return
    columns = grid.Grid(text, header).columns
    for index in range(max(map(len, rows), default=0)):
        expected = ["".join(row[index : index + 1]) for row in rows if any(row)]
        assert strings(columns[index]) == expected


WORDS = st.sampled_from([*'xy,,;;\t |"\n\n\r#.-e0123', "frame", "x,y\n", "1,2\n", "px", "é", "\1"])


@settings(max_examples=800)
@given(st.lists(WORDS, max_size=30).map("".join) | st.binary(), st.sampled_from(["", "x;y\n"]))
def test_anything_gives_a_table_or_a_table_error(text, header):
    with suppress(TableError):
        table = read(header + text if isinstance(text, str) else text)
        assert np.isfinite(table.vectors("xy", slice(None))).all()
        assert {len(table.column(name)) for name in table.names} == {len(table)}


def test_a_pipe_that_claims_a_size_is_read_to_its_end():
    """Case 33."""

    class WindowsPipe(io.BytesIO):
        def seek(self, offset, whence=0):
            return 4096 if whence == 2 else 0

    text = "".join(f"{row},{row}.5\n" for row in range(1000))
    table = read_table(WindowsPipe(text.encode()), PIXELS)
    assert table.numbers["y"].values.tolist() == [row + 0.5 for row in range(1000)]


def test_regular_and_irregular_rows_across_blocks(monkeypatch):
    monkeypatch.setattr(grid, "BLOCK_BYTES", 40)
    labels = ["a", "é" * 40, "two\nlines", "b, c", "", 'say "d"', *"efghijklmno"] * 5
    text = io.StringIO()
    csv.writer(text).writerows([("x", "y", "a"), *((at, 0, it) for at, it in enumerate(labels))])
    table = read(text.getvalue())
    assert table.numbers["x"].values.tolist() == list(range(len(labels)))
    assert strings(table.others["a"]) == labels
    with pytest.raises(TableError, match=f"line {len(labels) + 7}, column y"):
        read(text.getvalue() + "1,no\n")
