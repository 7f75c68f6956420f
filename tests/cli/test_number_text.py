from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raypick.cli.outputs.number_format import print_numbers, print_signed
from raypick.cli.table.number_parsing import parse_numbers


def joined(pieces):
    return [b"".join(row).replace(b"\0", b"").decode() for row in zip(*pieces, strict=True)]


@pytest.mark.parametrize("style", ["{!r}", "{:.0f}", "{:.3f}", "{:.16f}", "{:.18e}", "{:.30f}"])
def test_parsing_is_exactly_pythons(style):
    random = np.random.default_rng(1)
    values = random.normal(size=50_000) * 10.0 ** random.integers(-4, 8, 50_000)
    texts = [style.format(value) for value in values.tolist()]
    assert parse_numbers(np.array(texts, "S")).tolist() == list(map(float, texts))


@given(st.lists(st.from_regex(r"[-+]?[0-9]{0,21}\.?[0-9]{1,21}", fullmatch=True), min_size=1))
def test_parsing_any_digits(texts):
    assert parse_numbers(np.array(texts, "S")).tolist() == list(map(float, texts))


@pytest.mark.parametrize("text", ["", "-", ".", "1.2.3", "1-2", "--1", "1e", "e5", "-."])
def test_the_first_bad_text_is_nan(text):
    values = parse_numbers(np.array(["1", "2e0", text, "4"], "S"))
    assert values[:2].tolist() == [1, 2]
    assert np.isnan(values[2])


def test_printing_examples():
    values = np.array([0, -0.0, -1e-17, 1.5, -20.0625, 0.9999999999999, 1e6 + 0.5, 1e300, np.inf])
    expected = ["0", "0", "0", "1.5", "-20.0625", "1", "1000000.5", "1e+300", "null"]
    assert joined(print_numbers(values, b"null")) == expected
    assert joined(print_numbers(np.float32([0.1, np.nan]), b"")) == ["0.1", ""]
    assert joined(print_numbers(np.array([0, -1, 10_000]), b"")) == ["0", "", "10000"]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_printed_floats_are_right_to_twelve_decimals(values):
    for value, text in zip(values, joined(print_numbers(np.array(values), b"")), strict=True):
        assert float(text) == value or abs(Decimal(text) - Decimal(value)) < Decimal("0.501e-12")


@given(st.lists(st.integers(-(2**62), 2**62), min_size=1))
def test_printed_whole_numbers_are_pythons(values):
    assert joined(print_signed(np.array(values))) == list(map(str, values))
