"""Slices of `Hits`, the instances that were hit, and `visible_faces` of a mask."""

import bpy
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
from raypick import Hits, Picker


@pytest.fixture
def picker():
    scenes.camera((0.5, -9, 4)), scenes.monkey(pass_index=9, location=(0, 2, 1))
    source = scenes.cube(into=scenes.collection(linked=False), scale=(0.5,) * 3)
    for index, x in enumerate((-2, 0, 2, 99)):
        scenes.instance(source.users_collection[0], f"Copy {index}", location=(x, 0, 0))
    return Picker.from_camera()


WHERE = [np.s_[10:40], np.s_[30, :], np.s_[:, 50], np.s_[5:60:7, ::-3], np.s_[20:45, 30:70]]
WHERE += [np.s_[0:0], ([30, 31, 2], [48, 20, 3]), np.indices((64, 96)).sum(axis=0) % 3 == 0]


@pytest.mark.parametrize("where", WHERE)
def test_a_slice_is_the_slice_of_each_array(picker, where):
    part, whole = picker.pick_image()[where], picker.pick_image()
    assert part.shape == whole.hit[where].shape
    assert (part.objects, part.instancers) == (whole.objects, whole.instancers)
    for name in (*Hits.ARRAYS, "smooth_normal", "vertex", "edge", "vertex_location"):
        np.testing.assert_array_equal(getattr(part, name), getattr(whole, name)[where], name)
    counts = np.bincount(part.instance_index[part.hit], minlength=len(whole.instances))
    assert [each.pixels for each in part.instances] == counts.tolist()


def test_slices_of_cast_rays_and_bad_indices(picker):
    hits = picker.cast_many([(x, 0, 9) for x in range(-3, 4)], (0, 0, -1))
    assert list(hits[1::2]) == [hits[1], hits[3], hits[5]]
    assert hits[hits.hit].location[:, 0].tolist() == [-2, 0, 2]
    for bad in 7, (1, 2), [9], 1.5:
        with pytest.raises((IndexError, TypeError)):
            hits[bad]


def test_rows_of_an_image_can_be_picked_alone(picker):
    whole, band = picker.pick_image(), picker.pick_image(rows=slice(20, 41))
    np.testing.assert_array_equal(band.location, whole.location[20:41])
    with pytest.raises(ValueError, match="rows must be"):
        picker.pick_image(rows=slice(0, 9, 2))


def test_instances_are_the_placed_copies_that_cycles_shows(picker):
    image, reference = picker.pick_image(), cycles.render()
    assert [(each.object_name, each.instancer_name) for each in image.instances] == [
        *[("Cube", f"Copy {index}") for index in range(3)],
        ("Suzanne", None),
    ]
    assert (image.instance_index[~reference.hit] == -1).all()
    for index, each in enumerate(image.instances):
        shown = reference.hit & (reference.pass_index == 9)
        if each.instancer:
            across = abs(reference.location[..., 0] - each.instancer.location.x)
            shown = reference.hit & ~shown & (across < 0.6)
        y, x = np.nonzero(shown)
        np.testing.assert_array_equal(image.instance_index == index, shown)
        assert (each.pixels, each.box) == (len(x), (x.min(), y.min(), x.max(), y.max()))
        assert each.instance_id == image[y[0], x[0]].instance_id
    assert picker.cast_many([(0, 0, 9)], (0, 0, -1)).instances[0].box is None


def test_a_mask_sees_what_its_polygon_does(picker):
    mask = np.zeros((64, 96), bool)
    mask[5:30, 40:50] = True
    corners = np.array([(40, 5), (50, 5), (50, 30), (40, 30)]) - 0.5
    seen, expected = picker.visible_faces(mask), picker.visible_faces(corners)
    assert 20 < len(seen[bpy.data.objects["Suzanne"]]) < 200
    np.testing.assert_equal(seen, expected)
    assert picker.visible_objects(mask) == picker.visible_objects(corners)
    assert picker.visible_faces(np.zeros_like(mask)) == {}
    np.testing.assert_equal(picker.visible_faces(np.ones_like(mask)), picker.visible_faces())
    with pytest.raises(ValueError, match=r"\(64, 96\)"):
        picker.visible_faces(mask.T)


def test_pixels_are_counted_for_each_visible_face(picker):
    image, counted = picker.pick_image(), picker.visible_faces(counts=True)
    assert list(counted) == list(picker.visible_faces())
    for each, (faces, pixels) in counted.items():
        np.testing.assert_array_equal(faces, picker.visible_faces()[each])
        on_it = image.face[image.object_index == image.objects.index(each)]
        np.testing.assert_array_equal(pixels, np.bincount(on_it, minlength=500)[faces])
