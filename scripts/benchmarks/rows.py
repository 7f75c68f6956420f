"""One measured figure, and how it reads."""

import math
from dataclasses import dataclass

HEADINGS = ("Work", "Scene", "Ray Pick", "Compared with", "Which takes", "Ratio", "Target", "")
SECONDS, BYTES = "seconds", "bytes"
PREFIXED_UNITS = {
    SECONDS: ((1.0, "s"), (1e-3, "ms"), (1e-6, "\N{MICRO SIGN}s")),
    BYTES: ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "B")),
}


@dataclass(frozen=True)
class Row:
    work: str
    scene: str
    ours: float = math.nan
    unit: str = SECONDS
    peer: str = ""
    theirs: float | None = None
    target: float | None = None  # the ratio to reach
    floor: float | None = None  # a lower ratio that is still acceptable
    limit: float | None = None  # the most that `ours` may be
    failure: str = ""  # why there is no figure

    @property
    def ratio(self) -> float | None:
        """Above 1, Ray Pick is ahead."""
        return None if self.theirs is None else self.theirs / self.ours

    @property
    def verdict(self) -> str:
        if self.limit is not None:
            return "met" if self.ours <= self.limit else "missed"
        if self.target is None or self.ratio is None:
            return ""
        if self.ratio >= self.target:
            return "met"
        return "minimum met" if self.floor and self.ratio >= self.floor else "missed"

    def cells(self) -> tuple[str, ...]:
        if self.failure:
            return self.work, self.scene, "", "", "", "", "", "failed"
        goal = times(self.target) + (f", at least {times(self.floor)}" if self.floor else "")
        if self.limit is not None:
            goal = f"up to {amount(self.limit, self.unit)}"
        ours, theirs = amount(self.ours, self.unit), amount(self.theirs, self.unit)
        return self.work, self.scene, ours, self.peer, theirs, times(self.ratio), goal, self.verdict


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{three_digits(ratio)}x"


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    units = PREFIXED_UNITS[unit]
    size, symbol = next((each for each in units if abs(value) >= each[0]), units[-1])
    return f"{three_digits(value / size)} {symbol}"


def count(number: int) -> str:
    """Such as 12, 84k or 1M."""
    size, letter = (1e6, "M") if number >= 995_000 else (1e3, "k") if number >= 1000 else (1, "")
    return f"{float(f'{number / size:.2g}'):g}{letter}"
