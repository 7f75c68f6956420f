import sys

import pytest


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory):
    """Have the kernels ready in this process, and give a folder that others may cache them in."""
    pytest.importorskip("numba")
    from raypick.core.bvh import backend

    if "bpy" in sys.modules:  # then other tests may have compiled them already
        from raypick.scene.host import blender_host

        folder = blender_host().cache_folder
    else:
        folder = tmp_path_factory.mktemp("kernels")
    backend.prepare(folder, print)
    return folder
