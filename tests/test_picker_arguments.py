"""Bad input gets one clear error that names its cause."""

from math import inf, nan

import bpy
import numpy as np
import pytest
from mathutils import Vector

import scenes
from raypick import Picker

ORIGIN, DOWN = (0, 0, 10), (0, 0, -1)
BAD = (ValueError, TypeError)


@pytest.fixture
def picker():
    scenes.cube(), scenes.camera_above()
    return Picker.from_camera()


@pytest.mark.parametrize("method", ["pick", "pick_all", "explain"])
def test_bad_pixel(picker, method):
    for pixel in 3, None, "12", (1,), (1, 2, 3), (nan, 1), (1, inf), ("a", 1), [(1, 2)], (1j, 2):
        with pytest.raises(BAD, match="pixel"):
            getattr(picker, method)(pixel)


@pytest.mark.parametrize(
    "pixels",
    [None, 3, (1, 2), [(1, 2, 3)], [(1, 2), (3,)], [("a", "b")], np.ones((2, 2, 2))],
    ids=str,
)
def test_bad_pixels(picker, pixels):
    with pytest.raises(BAD, match="pixels"):
        picker.pick_many(pixels)


def test_bad_pixel_in_a_batch_names_its_row(picker):
    with pytest.raises(ValueError, match=r"pixels.*\b12\b"):
        picker.pick_many([(1, 1)] * 12 + [(1, nan)])


@pytest.mark.parametrize("method", ["cast", "cast_all", "cast_many"])
@pytest.mark.parametrize(
    ("name", "value"),
    [("origin", each) for each in [None, (1, 2), (0, inf, 0), "abc"]]
    + [("direction", each) for each in [1, (1, 2, 3, 4), (nan, 0, 1), (0, 0, inf), (0, 0, 0)]]
    + [("near", nan), ("far", nan), ("near", "x"), ("far", None), ("far", -1)],
    ids=str,
)
def test_bad_ray(picker, method, name, value):
    ray = {"origin": ORIGIN, "direction": DOWN, name: value}
    vectors = ray.pop("origin"), ray.pop("direction")
    with pytest.raises(BAD, match=name):
        getattr(picker, method)(
            *([[each] for each in vectors] if "many" in method else vectors), **ray
        )


def test_batches_of_different_lengths(picker):
    with pytest.raises(ValueError, match=r"origins|directions"):
        picker.cast_many([ORIGIN] * 3, [DOWN] * 2)


@pytest.mark.parametrize("points", [None, [(1, 2)], [(0, 0, nan)], "abc"], ids=str)
def test_bad_points(picker, points):
    with pytest.raises(BAD, match="points"):
        picker.project(points)


@pytest.mark.parametrize(
    "area", [3, [(0, 0), (5, 5)], [(0, 0, 0)] * 3, [(0, 0), (9, 0), (nan, 9)]], ids=str
)
def test_bad_area(picker, area):
    with pytest.raises(BAD, match="area"):
        picker.visible_faces(area)


@pytest.mark.parametrize("size", [5, (0, 5), (-1, 5), (2.5, 5), (1, 2, 3), (nan, 1), "ab"], ids=str)
def test_bad_size(picker, size):
    with pytest.raises(BAD, match="size"):
        Picker.from_camera(size=size).pick((0, 0))


def test_image_too_large_to_hold_is_refused(picker):
    with pytest.raises(ValueError, match=r"size|pixels"):
        Picker.from_camera(size=(60_000, 60_000)).pick_image()


def test_bad_camera_view_or_objects(picker):
    cube = bpy.data.objects["Cube"]
    for name, make, values in [
        ("camera", Picker.from_camera, [cube, bpy.data.cameras[0], 3]),
        ("view", Picker, [np.eye(4), "top-left"]),
        ("objects", Picker, [3, "Cube", ["Cube"], [cube.data], [None]]),
    ]:
        for value in values:
            with pytest.raises(BAD, match=name):
                make(**{name: value}).pick((0, 0))


def test_pixels_need_a_view(picker):
    picker = Picker()
    for call in lambda: picker.pick((0, 0)), picker.pick_image, picker.visible_faces:
        with pytest.raises((ValueError, RuntimeError), match=r"(?i)view"):
            call()


def test_scene_without_a_camera():
    with pytest.raises(RuntimeError, match="camera"):
        Picker.from_camera().pick((0, 0))


def test_camera_that_was_deleted(picker):
    named = Picker.from_camera(bpy.context.scene.camera)
    bpy.data.objects.remove(bpy.context.scene.camera)
    for each in picker, named:
        with pytest.raises(RuntimeError, match="camera"):
            each.pick((0, 0))


def test_camera_scaled_to_nothing(picker):
    bpy.context.scene.camera.scale = (0, 0, 0)
    with pytest.raises((ValueError, RuntimeError), match=r"(?i)camera"):
        picker.pick((0, 0))


def test_any_sequence_of_numbers_will_do(picker):
    expected = picker.pick((48, 32))
    for pixel in [48.0, 32], Vector((48, 32)), np.array([48, 32], np.uint8), np.float32([48, 32]):
        assert picker.pick(pixel) == picker.pick_many([pixel])[0] == expected
    columns = np.array([[48, 0], [32, 0]], ">i2").T
    columns.flags.writeable = False
    assert picker.pick_many(columns)[0] == expected
    assert len(picker.pick_many([])) == len(picker.cast_many([], [])) == 0
