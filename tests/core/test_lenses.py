"""Lenses against OpenCV, and what they do where they fold over."""

import math

import cv2
import numpy as np
import pytest

from raypick.core.cameras.lenses.lens import sin_cos
from raypick.core.cameras.view import View

SIZE = 1920, 1080
K = np.array([[1200, 0, 955.3], [0, 1190, 548.1], [0, 0, 1]])
TURN, MOVE = np.array([0.3, -1.1, 0.5]), np.array([1.0, -2, 3])
POSE = np.c_[cv2.Rodrigues(TURN)[0], MOVE]
TERMS = [-0.28, 0.11, 0.002, -0.001, 0.02, 0.1, -0.02, 0.01, 0.003, -0.002, 0.001, 0.004, 0, 0]


def grid(size=SIZE, count=61):
    lines = np.linspace(-0.5, np.subtract(size, 0.501), count)
    return np.stack(np.meshgrid(*lines.T), axis=-1).reshape(-1, 2)


def points_of(view, pixels):
    """A point on each pixel's ray, and whether it has a ray."""
    ray = view.camera.pixel_to_ray(*pixels.T)
    return np.transpose(ray.origin) + 2 * np.transpose(ray.direction), ray.near <= ray.far


@pytest.mark.parametrize(
    ("terms", "fisheye"),
    [(TERMS[:count], False) for count in (4, 5, 8, 12, 14)]
    + [([0.05, -0.02, 0.01, -0.003], True), ([0, 0, 0, 0], True)],
)
def test_rays_agree_with_opencv_over_the_whole_image(terms, fisheye):
    view = View.from_intrinsics(K, POSE, SIZE, distortion=[terms], fisheye=fisheye)
    points, seen = points_of(view, grid())
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    expected = project(points[None], TURN, MOVE, K, np.array(terms, float))[0].reshape(-1, 2)
    assert seen.all()
    assert abs(expected - grid()).max() < 1e-6
    assert abs(view.camera.world_to_pixel(points) - expected).max() < 1e-6


def test_past_the_fold_is_a_miss():
    view = View.from_intrinsics(K, np.eye(4), SIZE, distortion=[-0.3, 0, 0, 0])
    fold = math.sqrt(1 / 0.9)
    radii = np.linalg.norm((grid(count=201) - K[:2, 2]) / K.diagonal()[:2], axis=1)
    _, seen = points_of(view, grid(count=201))
    assert (seen == (radii < fold * 2 / 3)).all()
    assert 0.5 < seen.mean() < 0.9
    # OpenCV puts the last three inside the image.
    points = np.array([[fold - 1e-6, 0, 1], [fold + 1e-6, 0, 1], [1.8, 0, 1], [0, 0, -1]])
    assert np.isnan(view.camera.world_to_pixel(points)[:, 0]).tolist() == [False, True, True, True]


@pytest.mark.parametrize("seed", range(40))
def test_a_wild_lens_takes_each_point_that_it_sees_back_to_that_point(seed):
    random, fisheye = np.random.default_rng(seed), seed % 4 == 0
    sizes = [0.3] * 4 if fisheye else [0.5, 0.5, 0.02, 0.02, 0.2, 0.5, 0.5, 0.2, *[0.02] * 4]
    terms = random.normal(0, sizes) * (random.random(len(sizes)) < 0.7)
    view = View.from_intrinsics(K / [[3], [3], [1]], POSE, SIZE, distortion=terms, fisheye=fisheye)
    directions = random.normal(size=(4000, 3))
    points = (2 * directions / np.linalg.norm(directions, axis=1)[:, None] - MOVE) @ POSE[:, :3]
    pixels = view.camera.world_to_pixel(points)
    inside = view.contains(pixels)
    found, seen = points_of(view, pixels[inside])
    assert inside.sum() > 50
    assert seen.all()
    assert abs(found - points[inside]).max() < 1e-6


def test_a_fisheye_sees_behind_itself():
    view = View.from_intrinsics(K / [[3], [3], [1]], np.eye(4), SIZE, fisheye=True)
    ray = view.camera.pixel_to_ray(float(K[0, 2] / 3 + 400 * 2), float(K[1, 2] / 3))
    assert ray.direction == pytest.approx((math.sin(2), 0, math.cos(2)))
    assert view.camera.depth(ray, 1.0) == pytest.approx(math.cos(2))


@pytest.mark.parametrize("fisheye", [False, True])
def test_arrays_of_pixels_give_the_bits_of_single_pixels(fisheye):
    view = View.from_intrinsics(K, POSE, SIZE, distortion=[-0.3, 0, 0.01, 0], fisheye=fisheye)
    pixels = np.vstack([grid(count=9), K[:2, 2], (1e300, 0)])
    many = np.vstack(view.camera.pixel_to_ray(*pixels.T))
    for row, pixel in enumerate(pixels.tolist()):
        assert np.hstack(view.camera.pixel_to_ray(*pixel)).tolist() == many[:, row].tolist()


def test_sine_and_cosine():
    angles = np.linspace(-20, 20, 10001)
    assert abs(np.subtract(sin_cos(angles), (np.sin(angles), np.cos(angles)))).max() < 4e-15


def test_intrinsics_come_out_as_they_went_in():
    skewed = K + np.eye(3, k=1) * (0, 2, 0)
    view = View.from_intrinsics(skewed, POSE, SIZE, distortion=TERMS)
    intrinsics, pose = view.intrinsics()
    assert intrinsics == pytest.approx(skewed, abs=1e-10)
    assert (pose == np.vstack([POSE, (0, 0, 0, 1)])).all()
    assert View.from_intrinsics(intrinsics, pose, SIZE).size == SIZE


def test_resized_and_transformed_views_keep_their_lens():
    view = View.from_intrinsics(K, POSE, SIZE, distortion=TERMS)
    points, _ = points_of(view, grid())
    small = view.resized((480, 360)).camera.world_to_pixel(points)
    assert small == pytest.approx((grid() + 0.5) / (4, 3) - 0.5, abs=1e-6)
    moved = view.transformed(POSE).camera.world_to_pixel(points @ POSE[:, :3].T + MOVE)
    assert moved == pytest.approx(grid(), abs=1e-6)


def test_a_lens_is_part_of_a_views_value():
    lenses = [{}, {"fisheye": True}, {"distortion": TERMS}, {"distortion": TERMS[:4]}]
    assert len({View.from_intrinsics(K, POSE, SIZE, **each) for each in lenses * 2}) == 4
    assert View.from_intrinsics(K, POSE, SIZE, distortion=np.zeros(5)) == View.from_intrinsics(
        K, POSE, SIZE
    )


@pytest.mark.parametrize(
    ("lens", "cause"),
    [
        ({"distortion": [0.1]}, "not 1 numbers"),
        ({"distortion": TERMS[:5], "fisheye": True}, "fisheye's distortion"),
        ({"distortion": [*TERMS[:12], 0.1, 0]}, "tilted"),
        ({"distortion": [math.nan] * 4}, "distortion must be finite"),
        ({"distortion": np.ones((2, 2))}, "distortion must have shape"),
        ({"fisheye": "no"}, "fisheye must be"),
    ],
)
def test_bad_lenses(lens, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        View.from_intrinsics(K, POSE, SIZE, **lens)
