"""Views against exact arithmetic, and the views that are refused."""

from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raypick.core.cameras.view import View

exact = np.vectorize(Fraction, otypes=[object])
FRUSTUM = np.array([[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, -3, -4], [0, 0, -1, 0]])  # depths 1 to 2
INTRINSICS = [[500, 0, 320], [0, 500, 240], [0, 0, 1]]


@st.composite
def views(draw):
    """A view, and the depths of its near and far planes."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    pose = np.eye(4)
    pose[:3, :3] = np.linalg.qr(random.normal(size=(3, 3)))[0]
    pose[:3, 3] = random.normal(size=3) * draw(st.sampled_from([0, 1, 1000]))
    near = draw(st.floats(0.01, 10))
    far = near * draw(st.floats(1.5, 1e4))
    (x, y), (shift_x, shift_y) = random.uniform(0.2, 9, 2), random.uniform(-1, 1, 2)
    if draw(st.booleans()):
        depth = [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)]
        projection = [[x, 0, shift_x, 0], [0, y, shift_y, 0], depth, [0, 0, -1, 0]]
    else:
        near -= draw(st.sampled_from([0, 50]))
        depth = [0, 0, 2 / (near - far), (near + far) / (near - far)]
        projection = [[x, 0, 0, shift_x], [0, y, 0, shift_y], depth, [0, 0, 0, 1]]
    size = draw(st.tuples(st.integers(1, 8000), st.integers(1, 8000)))
    origin = draw(st.sampled_from(["top-left", "bottom-left"]))
    return View(pose, projection, size, origin=origin), near, far


def exactly_seen_at(view, point):
    """The pixel and the depth of a world point."""
    in_view = exact(view.view_matrix) @ [*point, 1]
    x, y, _, w = exact(view.projection_matrix) @ in_view
    y = -y if view.origin == "top-left" else y
    column, row = (np.array([x, y]) / w + 1) * view.size / 2 - Fraction(1, 2)
    return (float(column), float(row)), float(-in_view[2])


@given(views(), st.floats(0, 0.999), st.floats(0, 0.999))
def test_ray_runs_through_its_pixel_from_the_near_plane_to_the_far(drawn, across, down):
    view, near, far = drawn
    pixel = across * view.size[0] - 0.5, down * view.size[1] - 0.5
    ray = view.camera.pixel_to_ray(*pixel)
    assert np.linalg.norm(ray.direction) == pytest.approx(1, abs=1e-15)
    for t, depth in (ray.near, near), (ray.far, far):
        point = exact(ray.origin) + Fraction(t) * exact(ray.direction)
        seen_at, seen_depth = exactly_seen_at(view, point)
        assert seen_at == pytest.approx(pixel, abs=1e-4)
        assert seen_depth == pytest.approx(depth, 1e-9, 1e-9)
        assert view.camera.world_to_pixel(point.astype(float)[None])[0] == pytest.approx(
            pixel, abs=1e-4
        )


@given(views())
def test_arrays_of_pixels_give_the_bits_of_single_pixels(drawn):
    view, pixels = drawn[0], np.array([(0, 0), (-0.5, 0.25), (0.3, -0.6), (9000, 0)])
    many = view.camera.pixel_to_ray(*pixels.T)
    for row, pixel in enumerate(pixels.tolist()):
        one = view.camera.pixel_to_ray(*pixel)
        assert np.hstack(one).tolist() == np.vstack(many)[:, row].tolist()
        assert (one.near <= one.far) == (row < 2)


@given(st.floats(-5, 5), st.floats(-3, 3), st.floats(-3, 3), st.floats(0.1, 100))
def test_intrinsics_with_skew(skew, x, y, z):
    intrinsics = [[500, skew, 300], [0, 450, 250], [0, 0, 1]]
    view = View.from_intrinsics(intrinsics, np.eye(3, 4), (640, 480), near=0.1, far=100)
    u, v, w = exact(intrinsics) @ exact([x, y, z])
    assert view.camera.world_to_pixel(np.array([[x, y, z]]))[0] == pytest.approx(
        [u / w, v / w], abs=1e-8
    )
    assert (view.camera.params.near, view.camera.params.far) == pytest.approx((0.1, 100))


def test_view_is_a_value():
    pose = np.eye(4)
    view = View(pose, FRUSTUM, (4, 3), origin="top-left")
    pose[0, 3] = 5
    assert view == View(np.eye(4), FRUSTUM, [4, 3], origin="top-left")
    assert view != View(np.eye(4), FRUSTUM, (4, 3), origin="bottom-left")
    assert view.view_matrix[0, 3] == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("view_matrix", np.eye(3)),
        ("view_matrix", np.diag([1, 1, 0, 1])),
        ("view_matrix", np.diag([1, nan, 1, 1])),
        ("view_matrix", np.eye(4) + np.eye(4, k=-3)),
        ("projection_matrix", None),
        ("projection_matrix", np.zeros((4, 4))),
        ("projection_matrix", np.diag([1, inf, 1, 1])),
        ("projection_matrix", FRUSTUM @ (np.eye(4) + np.eye(4, k=3))),
        ("size", (0, 3)),
        ("size", (4.5, 3)),
        ("size", 4),
        ("origin", "centre"),
        ("origin", None),
    ],
)
def test_bad_view(name, value):
    good = {"view_matrix": np.eye(4), "projection_matrix": FRUSTUM, "size": (4, 3)}
    with pytest.raises((ValueError, TypeError), match=name):
        View(**good | {"origin": "top-left", name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("K", np.transpose(INTRINSICS)),
        ("K", np.diag([0, 1, 1])),
        ("K", np.eye(4)),
        ("world_to_camera", np.zeros((3, 4))),
        ("world_to_camera", np.eye(3)),
        ("near", 0),
        ("near", nan),
        ("far", 1e-9),
        ("far", nan),
        ("far", "distant"),
    ],
)
def test_bad_intrinsics(name, value):
    good = {"K": INTRINSICS, "world_to_camera": np.eye(4), "size": (640, 480)}
    with pytest.raises((ValueError, TypeError), match=name):
        View.from_intrinsics(**good | {name: value})
