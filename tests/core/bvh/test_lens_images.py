"""Compiled lenses give the very bits of NumPy, and their packets those of the stream."""

import numpy as np
import pytest

from raypick.camera_files.colmap_models import SPHERE, calibration_of
from raypick.core.cameras import lens_camera
from raypick.core.cameras.lenses.cubemap_face import CubemapFace
from raypick.core.cameras.lenses.cylindrical import Cylindrical
from raypick.core.cameras.lenses.equisolid import Equisolid
from raypick.core.cameras.lenses.polynomial_fisheye import PolynomialFisheye
from raypick.core.cameras.model import CameraModel, opencv_model
from raypick.core.cameras.view import calibrated_view
from raypick.core.query import Query
from raypick.core.rays import ImageRays, PixelRays
from search_scenes import PLACES, assert_same, random_world, rotation

SIZE = 417, 211


def colmap_model(name, *terms):
    return calibration_of(name, SIZE, (1, 1, 0, 0, *terms)).model


# Each model, with a focal length at which the image reaches its fold, rim or poles.
MODELS = {
    "pinhole": (opencv_model([-0.3, 0, 0.01, -0.02], False), 260),
    "fisheye": (opencv_model([0.05, -0.02, 0, 0], True), 100),
    "fisheye 624": (colmap_model("RAD_TAN_THIN_PRISM_FISHEYE", *[0.01, -0.01] * 6), 150),
    "field of view": (colmap_model("FOV", 0.9), 60),
    "division": (colmap_model("DIVISION", 0.3), 100),
    "unified": (colmap_model("EUCM", 0.6, 1.1), 90),
    "equirectangular": (SPHERE, 67),
    "mirror ball": (CameraModel(Equisolid(1.0), True), 150),
    "polynomial": (CameraModel(PolynomialFisheye((0.0, 1.0, -0.2, 0.0, 0.0), 1.2), True), 60),
    "cylindrical": (CameraModel(Cylindrical(0.0), True), 67),
    "cube map": (CameraModel(CubemapFace(), True), 90),
}


def camera_of(name, rng, size=1.0, centre=0.0, distance=None):
    (model, focal), axes = MODELS[name], rotation(rng)
    eye = centre - axes[2] * (size if distance is None else distance)
    intrinsics = [[focal, 0, 208], [0, focal, 105], [0, 0, 1]]
    far = (distance or size) + 2 * size
    return calibrated_view(intrinsics, np.c_[axes, -axes @ eye], SIZE, model, size / 3, far).camera


@pytest.mark.parametrize("name", MODELS)
def test_a_compiled_lens_gives_the_bits_of_numpy(kernel_cache, monkeypatch, name):
    from raypick.core.bvh import backend, lens_kernels

    rng = np.random.default_rng(0)
    camera, pixels = camera_of(name, rng), rng.uniform(-9, (426, 220), (4001, 2))
    pixels[:2] = (208, 105), (1e300, 0)
    backend.prepare(kernel_cache, print, [lens_kernels.kernel_of(camera.lens)])
    compiled = np.vstack(camera.pixel_to_ray(*pixels.T))
    monkeypatch.delitem(lens_camera.LENS_KERNELS, type(camera.lens))
    np.testing.assert_array_equal(compiled, np.vstack(camera.pixel_to_ray(*pixels.T)))
    assert np.isfinite(compiled).all()
    for row, pixel in enumerate(pixels[:50].tolist()):
        assert np.hstack(camera.pixel_to_ray(*pixel)).tolist() == compiled[:, row].tolist()


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), PLACES[2:8])
@pytest.mark.parametrize("name", ["pinhole", "fisheye", "equirectangular", "mirror ball"])
def test_packets_through_a_lens_agree_with_the_stream(
    kernel_cache, name, seed, size, centre, distance
):
    from raypick.core.bvh import backend

    rng = np.random.default_rng(seed)
    world, camera = random_world(rng, size, centre), camera_of(name, rng, size, centre, distance)
    planes = ((0.0, 0.0, 1.0, size - centre),)
    for rays in ImageRays(camera, (0, 0), SIZE), ImageRays(camera, (190, 90), (33, 17), planes):
        scattered = rays.subset(np.arange(len(rays)))
        assert isinstance(scattered, PixelRays)
        query = Query(mask=rng.random(len(world)) < 0.9)
        for _ in range(2):
            found = backend.closest_hits(world, rays, 2, query)
            assert_same(found, backend.closest_hits(world, scattered, 2, query))
            query = query._replace(after=found)
    if distance is None:  # from afar, the world may fall between the pixels
        assert backend.closest_hits(
            world, ImageRays(camera, (0, 0), SIZE), 2
        ).instance_was_hit.any()
