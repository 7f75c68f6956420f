"""The compile cache, the bounds checks and the threads."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from numba import float32, int64
from numba.core import config

from raypick.core.jit import kernel_cache
from raypick.core.jit.parallel import share
from raypick.core.jit.simd import convert, lane_numbers, reduce_add, sort_descending
from raypick.core.jit.span import load, span_of, store


def sum_from(numbers, start):
    return reduce_add(load(span_of(numbers), start))


def sum_gathered(numbers, start):
    return reduce_add(span_of(numbers)[convert(lane_numbers(), int64) + start])


def sort_in_place(numbers, start):
    store(span_of(numbers), start, sort_descending(load(span_of(numbers), start)))


def prepared(function, folder):
    """A small kernel that is new to this process, and what preparing it said."""
    kernel, said = kernel_cache.Kernel(function, (float32[::1], int64)), []
    kernel_cache.prepare([kernel], folder, said.append)
    return kernel.run, said


def compiles(folder):
    run, said = prepared(sum_from, folder)
    assert run(np.arange(10, dtype=np.float32), 2) == 44
    return bool(said)


def test_only_the_first_use_compiles(tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:500], lambda data: data[:900] + bytes(99) + data[999:]],
)
def test_a_damaged_cache_is_mended(tmp_path, damage):
    compiles(tmp_path)
    (path,) = tmp_path.glob("*/*")
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "a file").touch()
    assert compiles(tmp_path / "a file" / "cache")


def test_a_failed_save_leaves_no_litter(tmp_path):
    compiles(tmp_path)
    (path,) = tmp_path.glob("*/*")
    path.unlink()
    (path / "in the way").mkdir(parents=True)
    assert compiles(tmp_path)
    assert list(tmp_path.glob("*/*")) == [path]


def test_the_cache_of_other_settings_is_not_used(tmp_path, monkeypatch):
    compiles(tmp_path)
    monkeypatch.setattr(config, "BOUNDSCHECK", not config.BOUNDSCHECK)
    assert compiles(tmp_path)


def test_an_edit_in_any_folder_of_core_compiles_again(tmp_path, monkeypatch):
    assert (kernel_cache.SOURCES / "triangle.py").exists()
    source = tmp_path / "core" / "one" / "two" / "kernel.py"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(kernel_cache, "SOURCES", tmp_path / "core")
    for text, expected in [("a", True), ("a", False), ("b", True)]:
        source.write_text(text)
        assert compiles(tmp_path / "cache") == expected


def test_the_oldest_folders_of_the_cache_are_pruned(tmp_path):
    for age in range(6):
        (tmp_path / f"kernels-{age}").mkdir()
        os.utime(tmp_path / f"kernels-{age}", (1000 - age, 1000 - age))
    (tmp_path / "not ours").mkdir()
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    left = {each.name for each in tmp_path.iterdir() if not any(each.iterdir())}
    assert left == {"kernels-0", "kernels-1", "kernels-2", "not ours"}


def test_two_processes_may_compile_at_once(tmp_path):
    script = """
import pathlib, sys, numpy
from raypick.core.bvh.build import prim_refs
from raypick.core.jit import kernel_cache
kernel_cache.prepare([prim_refs.address_of], pathlib.Path(sys.argv[1]), print)
table = numpy.zeros((2, 3), "f4")
assert prim_refs.address_of.run(table) == table.ctypes.data
"""
    command = [sys.executable, "-c", script, tmp_path]
    both = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait(120) for process in both] == [0, 0]
    assert len(list(tmp_path.glob("*/*"))) == 1
    assert subprocess.run(command, capture_output=True, check=True, timeout=120).stdout == b""


def test_a_second_process_compiles_for_an_extension_and_ends_with_its_block(tmp_path):
    script = """
import importlib, pathlib, sys, time, types, numpy, raypick
for name in ("bl_ext", "bl_ext.repo", "bl_ext.repo.raypick"):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = raypick.__path__
from bl_ext.repo.raypick.core.bvh import backend
from bl_ext.repo.raypick.core.jit import kernel_cache, second_process

folder, first = pathlib.Path(sys.argv[1]), backend.prim_refs.address_of
names = [(each.module, each.name) for each in (first, backend.packet.trace_tiles)]
with second_process.compiling(names, folder):
    while not any(folder.glob("*/address_of")):
        time.sleep(0.01)
kernel_cache.prepare([first], folder, sys.exit)
table = numpy.zeros((2, 3), "f4")
assert first.run(table) == table.ctypes.data
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, timeout=120)
    assert [each.name for each in tmp_path.glob("*/*")] == ["address_of"]


@pytest.mark.parametrize("python", [None, "missing", sys.executable])
def test_what_a_second_process_cannot_do_is_done_without_it(tmp_path, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    kernels = [
        kernel_cache.Kernel(each, (float32[::1], int64)) for each in (sum_from, sum_gathered)
    ]
    kernel_cache.prepare(kernels, tmp_path, print)
    assert [each.run(np.arange(10, dtype=np.float32), 2) for each in kernels] == [44, 44]


@pytest.mark.parametrize("function", [sum_from, sum_gathered, sort_in_place])
def test_bounds_checks_cover_every_lane(tmp_path, monkeypatch, function):
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)
    run, _ = prepared(function, tmp_path)
    numbers = np.zeros(10, np.float32)
    run(numbers, 2)
    for start in (3, -1):
        with pytest.raises(IndexError):
            run(numbers, start)


def test_the_sorting_network_sorts(tmp_path):
    """One that sorts all inputs of zeros and ones sorts anything."""
    run, _ = prepared(sort_in_place, tmp_path)
    for pattern in range(256):
        numbers = (pattern >> np.arange(8) & 1).astype(np.float32)
        expected = sorted(numbers, reverse=True)
        run(numbers, 0)
        assert numbers.tolist() == expected


@pytest.mark.parametrize("length", [0, 1, 7, 100_003])
def test_shared_work_is_done_exactly_once(length):
    visits = np.zeros(length, int)

    def work(scratch, start, end):
        visits[start:end] += 1

    share(work, length, 10, 4)
    assert (visits == 1).all()


@pytest.mark.parametrize("failing", [MemoryError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_stops_and_joins_all_threads(failing):
    threads_before, starts = threading.enumerate(), []

    def work(scratch, start, end):
        starts.append(start)
        if start == 6 and failing is MemoryError:
            raise MemoryError
        if start == 6:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)

    with pytest.raises(failing):
        share(work, 1000, 1, 3)
    assert len(starts) < 500
    assert threading.enumerate() == threads_before
