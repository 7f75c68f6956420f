"""What every test can count on: an empty scene, repeatable randomness and these fixtures."""

import functools
import os
import sys
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from checkout import ROOT, SAMPLES
from doc_pages import follow_page, starts_blender
from real_blender import EXECUTABLE_VARIABLE, Blender

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Module(pytest.Module):
    """Skipped if it imports the compiled code at its top, in a Python without Numba."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            missing = getattr(error.__cause__, "name", None)
            if missing in ("llvmlite", "numba") and not find_spec(missing):
                pytest.skip("Numba is not installed", allow_module_level=True)
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return Module.from_parent(parent, path=module_path)


def pytest_collection_modifyitems(items):
    for item in items:
        if "blender_executable" in item.fixturenames:
            item.add_marker(pytest.mark.real_blender)
        if item.path.is_relative_to(ROOT / "tests" / "core") and not hasattr(item.module, "bpy"):
            item.add_marker(pytest.mark.no_bpy)


@pytest.fixture(autouse=True)
def empty_scene(request):
    """Reset Blender, unless the test needs none in this process."""
    if "bpy" in sys.modules and not request.node.get_closest_marker("no_bpy"):
        sys.modules["bpy"].ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.fixture(params=["NumPy", "compiled"])
def each_search(request, monkeypatch):
    """Run a test without the kernels, and with them for all but a handful of rays."""
    from raypick.core import dispatch, gather

    compiled = request.param == "compiled"
    if compiled:
        pytest.importorskip("numba")
        monkeypatch.setattr(gather, "FEWEST_COMPILED", 64)
        monkeypatch.setattr(dispatch, "_setup_seconds", lambda *_: -1)
    state = dispatch.DispatchState(failure=None if compiled else "switched off")
    monkeypatch.setattr(dispatch, "STATE", state)
    yield
    assert state.failure is None or not compiled, state.failure


@pytest.fixture(scope="session")
def samples():
    """The folder of real models beside the checkout."""
    if not SAMPLES.is_dir():
        pytest.skip(f"no sample models in {SAMPLES}")
    return SAMPLES


@pytest.fixture(scope="session")
def blender_executable():
    if executable := os.environ.get(EXECUTABLE_VARIABLE):
        return executable
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"set {EXECUTABLE_VARIABLE} to a Blender executable")


@pytest.fixture(scope="session")
def blender(blender_executable, tmp_path_factory):
    """A real Blender with the small zip installed, so without Numba."""
    return Blender.with_raypick(tmp_path_factory.mktemp("blender"), numba=False)


@pytest.fixture(scope="session")
def blender_with_numba(blender_executable, tmp_path_factory):
    """A real Blender with its platform's zip installed."""
    return Blender.with_raypick(tmp_path_factory.mktemp("blender_with_numba"), numba=True)


@pytest.fixture(scope="session")
def run_page(request, tmp_path_factory):
    """Run a page of the docs, once, and give the folder that holds what it wrote."""

    @functools.cache
    def run(page):
        if sys.platform == "win32":
            pytest.skip("the pages' commands are for a POSIX shell")
        folder = tmp_path_factory.mktemp(page.stem)
        blender = None
        if starts_blender(page):
            request.getfixturevalue("blender_executable")
            blender = Blender.with_raypick(folder / "blender", numba=False)
        return follow_page(page, folder, blender)

    return run
