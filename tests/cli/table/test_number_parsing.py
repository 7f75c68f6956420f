import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raypick.cli.table.number_parsing import parse_numbers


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
