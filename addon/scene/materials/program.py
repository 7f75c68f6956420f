"""Straight-line programs of NumPy calls, recorded by doing arithmetic on placeholders.

Arithmetic on constants alone just happens, so only what varies from hit to hit is recorded.
"""

from collections.abc import Callable, Hashable
from operator import call
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Value: TypeAlias = Any  # a constant or a Variable
Triple: TypeAlias = tuple[Value, ...]  # a vector or a colour


class Register(NamedTuple):
    """The result of an earlier step. Number 0 is the program's input."""

    number: int


class Step(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Hashable, ...]


class Program(NamedTuple):
    """Immutable, equal by value, and free of references to Blender's data."""

    steps: tuple[tuple[int, Step], ...]  # each with the register that it fills

    def run(self, given: Any, call: Callable[..., Any] = call) -> Any:
        registers = {0: given}
        with np.errstate(all="ignore"):  # both sides of a `where` are computed
            for number, (function, arguments) in self.steps:
                registers[number] = call(
                    function,
                    *[registers[a.number] if type(a) is Register else a for a in arguments],
                )
        return registers[number]


class Variable(NDArrayOperatorsMixin):
    """Stands for an array with a row for each hit. Operators and ufuncs on it are recorded."""

    def __init__(self, recorder: "Recorder", register: Register) -> None:
        self.recorder, self.register = recorder, register

    def __array_ufunc__(self, ufunc: np.ufunc, _method: str, *inputs: Value) -> Value:
        # Besides time, these save looking at inputs that make no difference.
        a, b = inputs[0], inputs[-1]
        for kept, other in (a, b), (b, a):
            if ufunc is np.multiply and same(other, 0):
                return 0.0
            if (ufunc is np.multiply and same(other, 1)) or (ufunc is np.add and same(other, 0)):
                return kept
        return a if ufunc is np.subtract and same(b, 0) else apply(ufunc, *inputs)


class Recorder:
    """Records each distinct step once."""

    def __init__(self) -> None:
        self.input = Variable(self, Register(0))
        self._results: dict[Step, Variable] = {}

    def record(self, function: Callable[..., Any], arguments: tuple[Value, ...]) -> Variable:
        step = Step(function, tuple(map(_as_argument, arguments)))
        return self._results.setdefault(step, Variable(self, Register(len(self._results) + 1)))

    def program_for(self, result: Variable) -> Program:
        """The steps that lead to `result`."""
        needed, steps = {result.register}, []
        for step, variable in reversed(self._results.items()):
            if variable.register in needed:
                needed.update(each for each in step.arguments if type(each) is Register)
                steps.append((variable.register.number, step))
        return Program(tuple(reversed(steps)))


def apply(function: Callable[..., Any], *arguments: Value) -> Value:
    """Call `function` now if all arguments are constants, and otherwise when the program runs."""
    for each in arguments:
        if isinstance(each, Variable):
            return each.recorder.record(function, arguments)
    return function(*arguments)


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Like the ufuncs, this takes constants, Variables or arrays."""
    if isinstance(condition, np.ndarray):
        return choose(condition, if_true, if_false)
    if not isinstance(condition, Variable):
        return if_true if condition else if_false
    return if_true if same(if_true, if_false) else apply(choose, condition, if_true, if_false)


def same(a: Value, b: Value) -> bool:
    """Whether the two are known to be equal at every hit."""
    return a is b if isinstance(a, Variable) or isinstance(b, Variable) else bool(a == b)


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, np.float32(if_true), np.float32(if_false))


def _as_argument(value: Value) -> Hashable:
    if isinstance(value, Variable):
        return value.register
    # Python's own numbers leave an array of float32, which Cycles computes in, as it is.
    return value.item() if isinstance(value, np.generic) else value
