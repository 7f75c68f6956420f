"""The same events go to Blender's select tool and to ours, which must leave the same selection."""

import itertools
import random

import bmesh
import bpy
from artist import keymap, selected_names

import scenes

GESTURES = 10
MODIFIERS = [(), ("shift",), ("ctrl",), ("shift", "ctrl")]
KINDS = {"FACE": "faces", "EDGE": "edges", "VERT": "verts"}


def _gestures(artist, seed, spots, corners, buttons):
    """Clicks on the spots, and boxes and lassos between the corners."""
    chance, (select, other) = random.Random(seed), buttons
    for step in range(GESTURES):
        held = chance.choices(MODIFIERS, (2, 4, 1, 1) if step % 2 else (2, 3, 2, 1))[0]
        if step % 2:
            x, y = artist.pixel_of(chance.choice(spots))
            # Blender's second click on one pixel goes through to the next object.
            yield [(x + (step % 4 - 2) * 3, y + 1)], held, select
            continue
        (x0, x1), (y0, y1) = (chance.sample(corners, 2) for _ in "xy")
        is_lasso = other and chance.random() < 0.25
        ring = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)] if is_lasso else [(x0, y0), (x1, y1)]
        path = [artist.pixel_of((x, y, 0)) for x, y in ring]
        yield path, *((("ctrl",), other) if is_lasso else (held, "LEFTMOUSE"))


def _compare(artist, gestures, element, clear, state):
    gestures, states = list(gestures), {}
    for tool in ("builtin.select_box", "raypick.pick"):
        yield from artist.run(clear, action="DESELECT")
        yield from artist.take_tool(tool)
        if tool == "raypick.pick":
            yield from artist.move(artist.empty_spot)
            artist.setting("select").element = element
        states[tool] = []
        for path, held, button in gestures:
            yield from artist.gesture(path, *held, button=button)
            states[tool].append(state())
    theirs, ours = states.values()
    assert len(set(map(frozenset, theirs))) >= 4, theirs
    for step, gesture in enumerate(gestures):
        assert ours[step] == theirs[step], (element, step, gesture, ours, theirs)


def _objects_without_a_surface():
    """For Case 61, in cells around the origin, with the point of each to click."""
    light = scenes.add("Light", bpy.data.lights.new("Light", "POINT"), location=(-2, 2, 1))
    image = scenes.add("Image", empty_display_type="IMAGE", location=(0, 2, 1))
    image.data = bpy.data.images.new("Picture", 4, 4)
    scenes.cube("Cutter", display_type="WIRE", location=(2, 2, 1), scale=(0.5, 0.5, 0.5))
    bpy.ops.object.armature_add(radius=0.6, location=(-2, 0, 1), rotation=(1.57, 0, 0))
    bpy.ops.object.grease_pencil_add(
        type="MONKEY", radius=0.4, location=(2, 0, 1), rotation=(-1.57, 0, 0)
    )
    return {
        light.name: (-2, 2, 1),
        image.name: (0, 2, 1),
        "Cutter": (2.5, 2, 1.5),
        "Armature": (-2, -0.2, 1),
        bpy.context.object.name: (2, 0, 1),
    }


def _in_object_mode(artist, seed, buttons, element="FACE"):
    """With faces, Shift and Ctrl act on the object only if it has no other face picked."""
    with artist.context():
        spots = list(_objects_without_a_surface().values())
    make = scenes.plane if element == "FACE" else scenes.sphere
    for x, y in ((-2, -2), (0, -2), (2, -2), (0, 0)):
        scenes.modify(make(location=(x, y, 0), scale=(0.5, 0.5, 0.5)), "SUBSURF")
        spots += [(x, y, 0)] * 2
    scenes.plane("Covered", size=0.1, location=(0, 0, -1))
    yield from artist.look(distance=13, projection="ORTHO")
    gestures = _gestures(artist, seed, [*spots, (-3, 1, 0)], [-3, -1, 1, 3], buttons)
    yield from _compare(artist, gestures, element, bpy.ops.object.select_all, selected_names)


def _in_edit_mode(artist, seed, buttons, element="FACE"):
    """Two layers of unit squares, whose cage reaches beyond their smooth surface."""
    builder = bmesh.new()
    for size, place in ((1, (0.5, 0.5, -1)), (2, (0, 0, 0))):
        made = bmesh.ops.create_grid(builder, x_segments=2 * size, y_segments=2 * size, size=size)
        bmesh.ops.translate(builder, verts=made["verts"], vec=place)
    target = scenes.plane()
    builder.to_mesh(target.data)
    scenes.modify(target, "SUBSURF", levels=2)
    scenes.enter("EDIT", target)
    yield from artist.run(bpy.ops.mesh.select_mode, type=element)
    yield from artist.look(distance=10, projection="ORTHO")

    def state():
        edit_mesh = bmesh.from_edit_mesh(target.data)
        return {each.index for each in getattr(edit_mesh, KINDS[element]) if each.select}

    right, up = {"FACE": (0.45, 0.45), "EDGE": (0.25, 0), "VERT": (0, 0)}[element]
    spots = [(x + right, y + up, 0) for x, y in itertools.product(range(-2, 2), repeat=2)]
    gestures = _gestures(artist, seed, spots, [-2.25, -1.25, -0.25, 0.75, 1.75], buttons)
    yield from _compare(artist, gestures, element, bpy.ops.mesh.select_all, state)
    scenes.enter("OBJECT", target)
    bpy.data.objects.remove(target)


LEFT, RIGHT = ("LEFTMOUSE", "RIGHTMOUSE"), ("RIGHTMOUSE", "LEFTMOUSE")


def check_left_click_select(artist):
    yield from _in_edit_mode(artist, 1, LEFT)
    yield from _in_object_mode(artist, 2, LEFT)


def check_right_click_select(artist):
    with keymap("Blender", select_mouse="RIGHT"):
        yield from _in_edit_mode(artist, 3, RIGHT)
        yield from _in_object_mode(artist, 4, RIGHT)


def check_industry_compatible(artist):
    with keymap("Industry_Compatible"):
        yield from _in_edit_mode(artist, 5, ("LEFTMOUSE", None))
        yield from _in_object_mode(artist, 6, ("LEFTMOUSE", None))


def check_vertices_edges_and_objects(artist):
    yield from _in_edit_mode(artist, 7, LEFT, "VERT")
    yield from _in_edit_mode(artist, 8, LEFT, "EDGE")
    yield from _in_object_mode(artist, 9, LEFT, "OBJECT")


def check_case_66_x_ray(artist):
    artist.space.shading.show_xray = True
    yield from _in_edit_mode(artist, 10, LEFT)


def check_case_61_objects_without_a_surface(artist):
    with artist.context():
        spots = _objects_without_a_surface()
    scenes.plane("Floor", size=3)
    yield from artist.look(distance=13, projection="ORTHO")
    yield from artist.take_tool()
    for name, point in (spots | {"Floor": (0, -2, 0)}).items():
        yield from artist.gesture([artist.pixel_of(point)])
        assert selected_names() == {name}
    yield from artist.gesture([artist.pixel_of((x, x, 0)) for x in (-3.2, 3.2)])
    assert selected_names() == {*spots, "Floor"}


def check_case_67_blenders_keys_stay_blenders(artist):
    grid = scenes.grid(cuts=4, size=2)
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    yield from artist.press("WHEELDOWNMOUSE", "alt")
    assert bpy.context.scene.frame_current == 2
    with keymap("Blender", select_mouse="RIGHT"):
        yield from artist.move(artist.empty_spot)
        x, y = artist.middle
        yield from artist.drag([(x, y), (x + 20, y), (x + 60, y)], button="RIGHTMOUSE")
        assert grid.location.x > 0.1
    with keymap("Industry_Compatible"):
        yield from artist.move(artist.middle)
        yield from artist.press("J")
        assert artist.readout()["Pick Through"] == "1 of 1"
        yield from artist.press("D")
        assert artist.tool().idname == "builtin.annotate"
