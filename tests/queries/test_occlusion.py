"""`occluded`, `exclude`, and rays that leave the surface that they start on."""

import bpy
import numpy as np
import pytest

import depsgraph_reference as brute_force
import scenes
from raypick import Picker
from scenes import BOTTOM, CENTRE, TOP, down

pytestmark = pytest.mark.usefixtures("each_search")


def clutter():
    scenes.monkey(rotation_euler=(0.3, 0.2, 0.1)), scenes.sphere(location=(1.5, 1, 0))
    source = scenes.cube(into=scenes.collection(linked=False), scale=(0.5, 0.4, 0.3))
    return scenes.instance(source.users_collection[0], location=(-1.5, 0, 1))


@pytest.mark.parametrize("count", [0, 1, 500])
def test_occluded_against_brute_force(count):
    clutter()
    rays = brute_force.scattered_rays(count)
    far = np.random.default_rng(1).uniform(10, 14, count)
    distances, picker = brute_force.distances(*rays), Picker()
    occluded = picker.occluded(*rays, far=far)
    assert (occluded.dtype, occluded.shape) == (bool, (count,))
    np.testing.assert_array_equal(occluded, distances <= far)
    np.testing.assert_array_equal(picker.occluded(*rays), np.isfinite(distances))
    assert count < 500 or 50 < occluded.sum() < np.isfinite(distances).sum()


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("away", [0, 3000])
def test_53_rays_leave_the_surface_that_they_start_on(precision, away):
    scenes.sphere(subdivisions=3, location=(away, 0, 0), scale=(1, 1.3, 0.8))
    scenes.camera((away + 2, -3, 2), (away, 0, 0))
    picker, sun = Picker.from_camera(), np.array([0.6, 0.5, 0.62])
    image = picker.pick_image()
    points, towards = image.location[image.hit].astype(precision), image.normal[image.hit] @ sun
    lit, shaded = points[towards > 0.02], points[towards < -0.2]
    assert min(len(lit), len(shaded)) > 50
    assert not picker.occluded(lit, sun).any()
    assert not picker.cast_many(lit, sun).hit.any()
    assert not any(picker.cast(point, sun) or picker.cast_all(point, sun) for point in lit[::20])
    assert picker.occluded(shaded, sun).all()
    assert picker.occluded(lit, sun, near=0).any()


def test_near_as_a_number_is_exact_and_a_thin_gap_is_no_surface():
    scenes.cube()
    picker, start = Picker(), (0.1, 0.2, 1)
    assert picker.cast(start, (0, 0, -1)).face == BOTTOM
    assert picker.cast(start, (0, 0, -1), near=0).face == TOP
    assert picker.cast((0.1, 0.2, 1.00001), (0, 0, -1)).face == TOP


def test_a_cast_ray_meets_what_is_hidden_only_from_the_camera():
    scenes.camera_above(), scenes.cube()
    scenes.plane("Flag", location=(0, 0, 3), visible_camera=False)
    scenes.plane("Disabled", location=(0, 0, 5), hide_render=True)
    picker = Picker.from_camera()
    assert picker.pick(CENTRE).object_name == "Cube"
    assert picker.pick_image().object_names == ("Cube",)
    assert down(picker).object_name == "Flag"
    assert picker.cast_many([(0.1, 0.2, 10)] * 20, (0, 0, -1)).object_names == ("Flag",)
    assert picker.occluded((0.1, 0.2, 2), (0, 0, 1)).tolist() == [True]


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("name", ["Suzanne", "Empty", "Cube"])
def test_exclude_is_as_if_the_object_were_gone(name, render):
    clutter(), scenes.camera()
    gone, rays = bpy.data.objects[name], brute_force.scattered_rays(300)
    everything = Picker.from_camera(render=render).pick_image().distance
    picker = Picker.from_camera(render=render, exclude=[gone])

    def answers(picker):
        faces = {each.name: faces.tolist() for each, faces in picker.visible_faces().items()}
        layers = [[hit.distance for hit in picker.pick_all((x, 30))] for x in range(0, 96, 5)]
        return picker.pick_image().distance, picker.occluded(*rays), faces, layers

    excluded = answers(picker)
    assert (excluded[0] != everything).sum() > 20
    bpy.data.objects.remove(gone)
    np.testing.assert_equal(excluded, answers(Picker.from_camera(render=render)))
    np.testing.assert_equal(excluded, answers(picker))


def test_exclude_takes_a_live_collection_and_goes_with_objects():
    lids = scenes.collection("Lids")
    lid, cube = scenes.plane("Lid", location=(0, 0, 5), into=lids), scenes.cube()
    _, middle = scenes.viewport_above()
    picker = Picker.from_viewport(exclude=lids)
    assert picker.pick(middle).object == cube
    scenes.plane("Later", location=(0, 0, 4), into=lids)
    assert picker.pick(middle).object == cube
    assert down(Picker(objects=[lid, cube], exclude=lid)).object == cube
    assert down(Picker(exclude=[])).object == lid
    with pytest.raises(TypeError, match="exclude must be"):
        Picker(exclude=["Lid"])
