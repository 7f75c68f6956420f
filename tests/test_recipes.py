"""The results of the API's recipes in docs/recipes.md."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from plyfile import PlyData

import cycles_reference as cycles
import depsgraph_reference as brute_force
from checkout import ROOT
from doc_pages import read_blocks

PAGE = ROOT / "docs/recipes.md"


@pytest.fixture
def street(run_page):
    """The folder that the page wrote into, with its scene open."""
    folder = run_page(PAGE)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "street.blend"))
    return folder


def test_sun_hours_are_those_of_brute_force(street):
    wall, suns, hours = np.load(street / "sun.npz").values()
    assert wall[:, 1] == pytest.approx(-1)
    just_outside = wall - (0, 1e-6, 0)
    lit = [np.isinf(brute_force.distances(just_outside, np.tile(sun, (1600, 1)))) for sun in suns]
    np.testing.assert_array_equal(hours, sum(lit))
    assert hours.min() < hours.max() <= 12


def test_the_sweep_is_a_coloured_cloud_of_what_brute_force_hits(street):
    origins, directions = np.split(np.load(street / "sweep.npy"), 2, axis=1)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = brute_force.distances(origins, directions)
    hit = np.isfinite(distances)
    cloud = PlyData.read(street / "sweep.ply", mmap=False)["vertex"]
    points = np.column_stack([cloud[axis] for axis in "xyz"])
    assert points == pytest.approx(origins[hit] + distances[hit, None] * directions[hit], abs=1e-5)
    on_cube = points[:, 1] > -2
    assert 100 < on_cube.sum() < len(points)
    colours = np.column_stack([cloud[channel] for channel in ("red", "green", "blue")])
    assert (colours[on_cube] == (255, 0, 0)).all()


def test_masks_boxes_and_visible_fractions_are_those_of_cycles(street):
    cube, tower = bpy.data.objects["Cube"], bpy.data.objects["Cube.001"]
    bpy.context.scene.render.resolution_percentage = 25
    cube.pass_index, tower.location = 1, (3, -3, 0)
    shown, tower.hide_render = cycles.render().pass_index == 1, True
    alone, (y, x) = cycles.render().hit, np.nonzero(shown)
    labels = json.loads((street / "labels.json").read_text())
    assert [each["name"] for each in labels] == ["Cube", "Cube.001"]
    assert (np.load(street / "mask_0.npy") != shown).sum() <= 2
    assert labels[0]["box"] == [x.min(), y.min(), x.max(), y.max()]
    assert labels[0]["visible"] == pytest.approx(shown.sum() / alone.sum(), abs=1e-3)
    assert 0.1 < labels[0]["visible"] < 0.9
    assert labels[1]["visible"] == 1


def test_the_modal_operator_drags_and_snaps(blender):
    (code,) = (each.code for each in read_blocks(PAGE) if each.title == "drag_on_surfaces.py")
    script = Path(__file__).parent / "ui" / "drag_recipe.py"
    places = blender.call(script, window=(800, 600), code=code)
    assert places["on the face"] == pytest.approx([0.6, 0.5, 1], abs=0.03)
    assert places["over itself"] == pytest.approx([0.7, 0.6, 1], abs=0.03)
    assert places["snapped"] == [1, 1, 1]
    assert places["cancelled"] == [5, 0, 0]
