import csv
import io
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raypick.cli.outputs.csv_json import write_rows
from raypick.cli.table.cells import cells_of
from raypick.cli.table.numbers import Numbers

TEXTS = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=8)


def cells(texts):
    return cells_of([each.encode() for each in texts])


def written(suffix, *blocks):
    file = io.BytesIO()
    write_rows(file, suffix, blocks, threads=2)
    return file.getvalue().decode()


def csv_column(texts, name="a"):
    text = written(".csv", {name: cells(texts), "b": np.arange(len(texts))})
    return [row[0] for row in csv.reader(io.StringIO(text, newline=""))]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", '=A("x",1)'])
def test_formulas_become_text(text):
    assert csv_column([text], name=text) == [f"'{text}"] * 2


@pytest.mark.parametrize("text", ["-1", "-0.5", "-1e-05", "-1,5", "+3", "-", "a=b", "a;=b"])
def test_numbers_and_plain_text_stay(text):
    assert csv_column([text]) == ["a", text]


@given(TEXTS)
def test_any_text_survives_csv(texts):
    for text, cell in zip(texts, csv_column(texts)[1:], strict=True):
        assert cell == text or (cell == f"'{text}" and text[0] in "=+-@\t\r\n")
        assert not cell.startswith(("=", "@"))


@given(TEXTS)
def test_any_text_survives_json(texts):
    columns = {'a"\\': cells(texts)}
    assert (
        json.loads(written(".json", columns, columns)) == [{'a"\\': t or None} for t in texts] * 2
    )


def test_rows_keep_their_order_across_chunks():
    assert written(".csv", {"a": np.arange(100_000)}).split()[1:] == list(map(str, range(100_000)))


def test_negative_frames_are_numbers():
    frames = {"frame": Numbers(np.int32([-1_048_574, -1, 0, 7]))}
    assert written(".csv", frames).split() == ["frame", "-1048574", "-1", "0", "7"]
    assert '{"frame": -1},' in written(".json", frames)


def test_one_long_cell_does_not_widen_every_row():
    texts = ["long" * 30_000] + ["short"] * 5000
    tracemalloc.start()
    try:
        assert csv_column(texts)[1:] == texts
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
