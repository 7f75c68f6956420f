"""A hidden particle object has its modifiers only if something that is rendered needs them."""

import bpy
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import configure, modify


def by_nodes(read):
    def use(user, source, outer):
        nodes = scenes.Nodes(user)
        nodes.output(read(nodes, source, outer))

    return use


def constrained(kind):
    return lambda user, source, _: configure(user.constraints.new(kind), target=source)


def wraps_what_wraps_it(user, source, _):
    between = scenes.sphere(hide_render=True)
    modify(between, "SHRINKWRAP", target=source), modify(user, "SHRINKWRAP", target=between)


USES = {
    "none": lambda *_: None,
    "instance": lambda user, _, outer: scenes.instance(
        outer, location=user.location, hide_render=user.hide_render
    ),
    "particles": lambda user, _, outer: scenes.particles(user, outer, count=1, type="HAIR"),
    "object info": by_nodes(lambda nodes, source, _: nodes.object_info(source)),
    "collection info": by_nodes(lambda nodes, _, outer: nodes("CollectionInfo", Collection=outer)),
    "boolean": lambda user, _, outer: modify(
        user, "BOOLEAN", operand_type="COLLECTION", collection=outer
    ),
    "wrap": lambda user, source, _: modify(user, "SHRINKWRAP", target=source),
    "wrap, off": lambda user, source, _: modify(
        user, "SHRINKWRAP", target=source, show_render=False
    ),
    "two wraps": wraps_what_wraps_it,
    "mirror": lambda user, source, _: modify(user, "MIRROR", mirror_object=source),
    "track": constrained("DAMPED_TRACK"),
    "wrap constraint": constrained("SHRINKWRAP"),
    "child": lambda user, source, _: configure(user, parent=source),
    "vertex child": lambda user, source, _: configure(user, parent=source, parent_type="VERTEX"),
}


@pytest.fixture
def source():
    scenes.camera()
    source = scenes.cube(into=scenes.collection("Inner", parent=scenes.collection("Outer")))
    scenes.particles(scenes.plane(), source, type="HAIR", count=3, particle_size=0.1)
    return source


@pytest.mark.parametrize("hidden", ["Cube", "Inner", "Outer", "Cube and user"])
@pytest.mark.parametrize("use", USES)
def test_each_use(source, use, hidden):
    modify(source, "ARRAY")
    user = scenes.sphere(location=(0, 0, -9), scale=(0.1,) * 3, hide_render="user" in hidden)
    USES[use](user, source, bpy.data.collections["Outer"])
    bpy.data.collections.get(hidden, source).hide_render = True
    cycles.assert_matches(Picker.from_camera().pick_image())


@pytest.mark.parametrize("disabled", [False, True])
def test_an_excluded_collection_stays_as_it_was(source, disabled):
    modify(source, "ARRAY")
    inner = configure(bpy.data.collections["Inner"], hide_render=disabled)
    bpy.context.view_layer.update()
    scenes.layer_collection(inner).exclude = True
    cycles.assert_matches(Picker.from_camera().pick_image())
