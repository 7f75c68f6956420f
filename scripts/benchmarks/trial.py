"""Timing the sides of a row in turn, and comparing their answers."""

import cProfile
import gc
import os
import pstats
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .rows import Row

QUICK_DIVISOR = 25
QUICK_IMAGE_DIVISOR = 5


class MismatchError(Exception):
    """The answers differ, so the times mean nothing."""


@dataclass(frozen=True)
class Settings:
    rounds: int
    rows: str
    quick: bool
    cpu_time: bool
    profile: bool


def do_nothing() -> None:
    pass


@dataclass
class Side:
    run: Callable[[], Any]
    prepare: Callable[[], Any] = do_nothing  # before each run, and not timed
    scale: float = 1.0  # turns a run's time into that of the row's work


@dataclass(kw_only=True)
class Peer(Side):
    name: str
    compare: Callable[[Any, Any], None] | None  # given our answer and the peer's
    target: float | None = None
    floor: float | None = None


@dataclass
class Trial:
    """One function of the catalogue on one scene."""

    scene: str  # a name from the catalogue, or a model's path
    settings: Settings
    send: Callable[[Row], None]
    label: str = ""  # how rows name the scene, once it is built

    def sized(self, number: int) -> int:
        return max(1, number // QUICK_DIVISOR) if self.settings.quick else number

    def image_size(self, width: int = 1920, height: int = 1080) -> tuple[int, int]:
        divisor = QUICK_IMAGE_DIVISOR if self.settings.quick else 1
        return width // divisor, height // divisor

    def wants(self, work: str) -> bool:
        return bool(re.search(self.settings.rows, work, re.IGNORECASE))

    def report(self, work: str, ours: float, **columns: Any) -> None:
        if self.settings.quick:  # targets are set for the full sizes
            columns |= dict.fromkeys(("target", "floor", "limit"))
        if self.wants(work):
            self.send(Row(work, self.label, ours, **columns))

    @contextmanager
    def attempt(self, work: str) -> Iterator[None]:
        """An error becomes a failed row, and the run goes on."""
        try:
            yield
        except Exception:
            self.send(Row(work, self.label or self.scene, failure=traceback.format_exc(-2)))

    def time(
        self,
        work: str,
        ours: Side,
        *peers: Peer,
        check: Callable[[Any], None] | None = None,
        limit: float | None = None,
        warm_up: bool = False,
        most_rounds: int = sys.maxsize,
    ) -> None:
        """Report each side's best round, and of peers with one name the fastest."""
        if not self.wants(work):
            return
        with self.attempt(work):
            rounds = warm_up + min(self.settings.rounds, most_rounds)
            seconds = self._take_turns(ours, peers, check, rounds)[warm_up:]
            best, *others = map(min, zip(*seconds, strict=True))
            for name, peer in {peer.name: peer for peer in peers}.items():
                theirs = min(t for each, t in zip(peers, others, strict=True) if each.name == name)
                goal = {"target": peer.target, "floor": peer.floor, "limit": limit}
                self.report(work, best, peer=name, theirs=theirs, **goal)
            if not peers:
                self.report(work, best, limit=limit)
            if self.settings.profile:
                _print_profile(f"{work} ({self.label})", ours)

    def _take_turns(
        self, ours: Side, peers: tuple[Peer, ...], check: Callable[[Any], None] | None, rounds: int
    ) -> list[tuple[float, ...]]:
        """So that noise falls on all sides."""
        seconds = []
        for number in range(rounds):
            taken, answers = zip(*map(self.run_once, (ours, *peers)), strict=True)
            seconds.append(taken)
            # The first round starts from nothing, and the second from what the first left.
            if number < 2:
                _verify(answers, peers, check)
            del answers
        return seconds

    def run_once(self, side: Side) -> tuple[float, Any]:
        """The seconds that a side takes, and its answer."""
        clock = _cpu_seconds if self.settings.cpu_time else time.perf_counter
        side.prepare()
        gc.collect(1)
        began = clock()
        answer = side.run()
        return (clock() - began) * side.scale, answer


def _verify(answers: Any, peers: tuple[Peer, ...], check: Callable[[Any], None] | None) -> None:
    if check:
        check(answers[0])
    for peer, theirs in zip(peers, answers[1:], strict=True):
        if peer.compare:
            peer.compare(answers[0], theirs)


def _cpu_seconds() -> float:
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def _print_profile(title: str, side: Side) -> None:
    side.prepare()
    with cProfile.Profile() as profile:
        side.run()
    print(title, file=sys.stderr)
    pstats.Stats(profile, stream=sys.stderr).strip_dirs().sort_stats("cumulative").print_stats(25)
