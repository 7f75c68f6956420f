"""Every Blender and system gives the images that Blender 5.2 gives on Linux. CI supplies those."""

import os
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from checkout import SAMPLES
from sample_images import FOLDER_VARIABLE, open_sample, pick_image


@pytest.fixture
def on_the_compiled_path():
    """Where there is Numba. The search without it would hide a failure to compile."""
    if not find_spec("numba"):
        yield
        return
    from raypick.core.bvh import backend

    with mock.patch.object(backend, "closest_hits", wraps=backend.closest_hits) as spy:
        yield
    assert spy.called


@pytest.mark.skipif(FOLDER_VARIABLE not in os.environ, reason=f"{FOLDER_VARIABLE} is not set")
@pytest.mark.usefixtures("on_the_compiled_path")
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.blend")), ids=lambda path: path.stem)
def test_a_sample_looks_as_in_blender_5_2(path):
    with np.load(Path(os.environ[FOLDER_VARIABLE], f"{path.stem}.npz")) as saved:
        expected = dict(saved)
    assert np.isfinite(expected["distance"]).sum() > 1000
    open_sample(path)
    image = pick_image(expected["pose"])
    for name in ("object", "instancer", "face"):
        np.testing.assert_array_equal(image[name], expected[name], err_msg=name)
    # Blender deforms and places vertices in float32, which compilers round differently.
    np.testing.assert_allclose(image["distance"], expected["distance"], rtol=1e-4)
