"""Runs a program on ranges in place of numbers, to bound its result. NaN is no bound."""

from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from .node_tree import call_method
from .nodes import look_up
from .program import choose


class UnboundedError(Exception):
    """The program has a step for which no bounds are worked out here."""


class Interval(NamedTuple):
    low: Any
    high: Any


def call_on_intervals(function: Callable[..., Any], *arguments: Any) -> Any:
    if function in (call_method, getitem):
        return function(*arguments)
    if function not in _BOUNDS:
        raise UnboundedError
    return _BOUNDS[function](*map(as_interval, arguments))


def as_interval(value: Any) -> Interval:
    return value if isinstance(value, Interval) else Interval(value, value)


def hull(*values: Any) -> Interval:
    return Interval(reduce(np.minimum, values), reduce(np.maximum, values))


def _rising(function: Callable[..., Any]) -> Callable[..., Interval]:
    """Rounding keeps the order of numbers, so these bounds hold in float32 too."""
    return lambda *given: Interval(*map(function, *given))


def divide(a: Interval, b: Interval) -> Interval:
    pole = np.where((b.low > 0) | (b.high < 0), np.float32(0), np.float32(np.nan))
    return hull(*(np.divide(x, y) + pole for x in a for y in b))


def _less(a: Interval, b: Interval) -> Interval:
    return Interval(a.high < b.low, ~(a.low >= b.high))


def _choose(condition: Interval, a: Interval, b: Interval) -> Interval:
    surely, perhaps = condition
    either = hull(*a, *b)
    return Interval._make(
        choose(surely, a[end], choose(perhaps, either[end], b[end])) for end in (0, 1)
    )


def _look_up(table: Interval, place: Interval) -> Interval:
    steps = np.diff(np.frombuffer(table.low, np.float32))
    if (steps > 0).any() and (steps < 0).any():
        raise UnboundedError
    return hull(*(look_up(table.low, end) for end in place))


_BOUNDS: dict[Callable[..., Any], Callable[..., Interval]] = {
    **{each: _rising(each) for each in (np.add, np.minimum, np.maximum, np.floor, np.ceil)},
    np.subtract: lambda a, b: Interval(a.low - b.high, a.high - b.low),
    np.multiply: lambda a, b: hull(*(x * y for x in a for y in b)),
    np.divide: divide,
    np.less: _less,
    np.greater: lambda a, b: _less(b, a),
    choose: _choose,
    look_up: _look_up,
}
