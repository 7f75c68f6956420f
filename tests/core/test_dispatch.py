"""Which search is chosen. Much depends on what a process has loaded, so some tests start one."""

import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from raypick.core import dispatch
from search_scenes import (
    as_list,
    assert_same,
    brute_force,
    random_batches,
    random_world,
)

PREAMBLE = """
import pathlib, sys
import numpy as np
from raypick.core import dispatch
from search_scenes import *

rng, said = np.random.default_rng(0), []
host = lambda: dispatch.Host(2, pathlib.Path(sys.argv[1]), said.append)
down = lambda count: world_rays(rng.uniform(-0.9, 0.9, (count, 3)) + (0, 0, 1), (0, 0, -1))
"""


def in_new_process(cache_folder, script):
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(script), cache_folder]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True, timeout=300)


@pytest.mark.parametrize(
    ("numba", "search"),
    [(False, "single_ray"), (False, "lbvh"), (False, "raster"), (True, "backend")],
)
def test_every_choice_gives_the_same_answers(request, monkeypatch, numba, search):
    folder = request.getfixturevalue("kernel_cache") if numba else None
    state = dispatch.DispatchState(failure=None if numba else "switched off", batch_seconds=np.inf)
    monkeypatch.setattr(dispatch, "STATE", state)
    for name, cost in {
        "single_ray": "SINGLE_RAY",
        "lbvh": "LBVH_RAY",
        "raster": "RASTER_RAY",
    }.items():
        monkeypatch.setattr(dispatch, cost, 1e-9 if name == search else 1.0)
    module = import_module(f"raypick.core.{'bvh' if numba else 'numpy_search'}.{search}")
    calls, closest_hits = [], module.closest_hits
    monkeypatch.setattr(module, "closest_hits", lambda *a: calls.append(a) or closest_hits(*a))

    rng = np.random.default_rng(0)
    world = random_world(rng)
    for rays in list(random_batches(rng))[1:3]:
        found = dispatch.closest_hits(world, rays, lambda: dispatch.Host(2, folder, print))
        expected = brute_force(world, rays)
        assert_same(found, expected)
        assert found.instance_was_hit.any()
        for row in range(0, len(rays), 10):
            assert dispatch.hits_along(world, rays.take(row), True) == as_list(expected, row)
    assert len(calls) == 2


def test_a_few_rays_never_import_numba_but_many_small_batches_do(kernel_cache):
    script = """
        world = world_of([grid(300)])
        for _ in range(300):
            assert dispatch.hits_along(world, down(1).take(0), True)
            assert dispatch.closest_hits(world, down(dispatch.FEW_RAYS), host).instance_was_hit[0]
        dispatch.closest_hits(world, down(20), host)
        assert "numba" not in sys.modules and world.accel.bvh is None

        for _ in range(2000):
            assert dispatch.closest_hits(world, down(20), host).instance_was_hit[0]
        assert world.accel.bvh is not None

        changed = world_of([grid(301)])
        assert dispatch.hits_along(changed, down(1).take(0), True)
        dispatch.closest_hits(changed, down(dispatch.FEW_RAYS), host)
        assert changed.geometries[0].accel.blas is None
    """
    in_new_process(kernel_cache, script)


def test_a_large_batch_goes_straight_to_the_bvh(kernel_cache):
    script = """
        world = world_of([grid(300)])
        assert (dispatch.closest_hits(world, down(100_000), host).instance == 0).all()
        assert world.accel.bvh is not None
    """
    in_new_process(kernel_cache, script)


def test_without_numba_a_large_batch_works_and_says_why_once(tmp_path):
    script = """
        sys.modules["numba"] = None
        world = world_of([grid(300)])
        dispatch.closest_hits(world, down(20), host)
        assert not said
        for _ in range(2):
            assert (dispatch.closest_hits(world, down(100_000), host).instance == 0).all()
        assert len(said) == 1 and "numba" in said[0]
    """
    in_new_process(tmp_path, script)


def test_a_long_run_of_single_rays_loads_the_kernels_but_hovering_does_not(kernel_cache):
    script = """
        import time
        world, ray = world_of([grid(30)]), down(1).take(0)
        dispatch.LOAD_KERNELS = 0.02
        for _ in range(300):
            first = dispatch.hits_along(world, ray, True, host=host)
            time.sleep(2 * dispatch.RUN_GAP)
        with dispatch.without_waiting():
            for _ in range(2000):
                dispatch.hits_along(world, ray, True, host=host)
            assert (dispatch.closest_hits(world, down(10_000), host).instance == 0).all()
        assert "numba" not in sys.modules and not said

        for _ in range(20_000):
            dispatch.hits_along(world, ray, True, host=host)
        dispatch.single_ray = None
        assert dispatch.hits_along(world, ray, True) == first != []
    """
    in_new_process(kernel_cache, script)


def test_the_viewport_loads_kernels_only_to_save_time_and_does_not_compile(kernel_cache):
    script = """
        world, many = world_of([grid(30)]), down(300_000)
        empty = lambda: host()._replace(cache_folder=pathlib.Path(sys.argv[1]) / "empty")
        with dispatch.without_waiting():
            assert (dispatch.closest_hits(world, many, empty).instance == 0).all()
            assert "numba" in sys.modules and not said and world.accel.bvh is None
    """
    in_new_process(kernel_cache, script)
