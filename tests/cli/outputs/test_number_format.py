from decimal import Decimal

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raypick.cli.outputs.number_format import print_numbers


def joined(pieces):
    return [b"".join(row).replace(b"\0", b"").decode() for row in zip(*pieces, strict=True)]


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


@given(st.lists(st.integers(0, 2**62), min_size=1))
def test_printed_whole_numbers_are_pythons(values):
    assert joined(print_numbers(np.array(values), b"")) == list(map(str, values))
