"""The same events go to Blender's select tool and to ours, which must leave the same selection."""

import itertools
import random
from functools import partial

import bmesh
import bpy
from artist import keymap, selected_faces, selected_names, until
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

import scenes

GESTURES = 10
MODIFIERS = [(), ("shift",), ("ctrl",), ("shift", "ctrl")]
KINDS = {"FACE": "faces", "EDGE": "edges", "VERT": "verts"}


def _gestures(artist, seed, spots, corners, buttons, count=GESTURES):
    """Clicks on the spots, and boxes and lassos between the corners."""
    chance, (select, other) = random.Random(seed), buttons
    for step in range(count):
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


def _compare(artist, gestures, element, clear, state, theirs="builtin.select_box"):
    """Gives the number of clicks that were about a face, where Blender's is about its object."""
    gestures, objects = list(gestures), bpy.context.view_layer.objects
    ours, about_faces, active = [], {}, objects.active
    yield from artist.run(clear, action="DESELECT")
    yield from artist.take_tool()
    yield from artist.move(artist.empty_spot)
    artist.setting("select").element = element
    for step, (path, held, button) in enumerate(gestures):
        target, others = _other_picks(artist, path[0]) if held and len(path) == 1 else (None, ())
        before, last = selected_names(), artist.last_pick()
        yield from artist.gesture(path, *held, button=button)
        ours.append(state())
        if others and artist.last_pick() is not last:
            assert (selected_names(), _other_picks(artist, path[0])) == (before, (target, others))
            about_faces[step] = objects.active

    yield from artist.run(clear, action="DESELECT")
    yield from artist.take_tool(theirs)
    objects.active = active
    for step, (path, held, button) in enumerate(gestures):
        if step in about_faces:
            objects.active = about_faces[step]
        else:
            yield from artist.gesture(path, *held, button=button)
        assert ours[step] == state(), (element, step, gestures[step], ours, state())
    assert len(set(map(frozenset, ours))) >= 4, ours
    return len(about_faces)


def _other_picks(artist, pixel):
    """In Object Mode, the selected object at a pixel, and its picks but for the face there."""
    view = artist.region, artist.region.data, pixel
    _, _, _, face, target, _ = bpy.context.scene.ray_cast(
        bpy.context.evaluated_depsgraph_get(),
        region_2d_to_origin_3d(*view, clamp=100),
        region_2d_to_vector_3d(*view),
    )
    if not (target and target.name.startswith("Many") and target.select_get()):
        return None, ()
    return target, selected_faces(target) - {face} if target.data.raypick_picks else ()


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
    """Shift and Ctrl act on the object only if it has no other face picked."""
    with artist.context():
        spots = list(_objects_without_a_surface().values())
    scenes.modify(scenes.plane(location=(-2, -2, 0), scale=(0.5, 0.5, 0.5)), "SUBSURF")
    spots += [(-2, -2, 0)] * 2
    for make, x, y in ((scenes.sphere, 0, -2), (scenes.monkey, 2, -2), (scenes.grid, 0, 0)):
        make(f"Many {x} {y}", location=(x, y, 0), scale=(0.5, 0.5, 0.5))
        spots += [(x + right, y + up, 0) for right in (-0.13, 0.14) for up in (-0.11, 0.12)]
    scenes.plane("Covered", size=0.1, location=(0, 0, -1))
    yield from artist.look(distance=13, projection="ORTHO")
    gestures = _gestures(artist, seed, [*spots, (-3, 1, 0)], [-3, -1, 1, 3], buttons, 2 * GESTURES)
    clear = bpy.ops.object.select_all
    about_faces = yield from _compare(artist, gestures, element, clear, selected_names)
    assert bool(about_faces) == (element == "FACE")


def _selected_elements(target, element):
    edit_mesh = bmesh.from_edit_mesh(target.data)
    return {each.index for each in getattr(edit_mesh, KINDS[element]) if each.select}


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
    state = partial(_selected_elements, target, element)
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


def check_the_circle(artist):
    grid = scenes.grid(cuts=8, size=2)
    scenes.enter("EDIT", grid)
    yield from artist.look(distance=10, projection="ORTHO")
    for name, operator in (
        ("builtin.select_circle", "select_circle"),
        ("raypick.pick", "raypick_select_area"),
    ):
        yield from artist.take_tool(name)
        artist.tool().operator_properties(f"view3d.{operator}").radius = 9
    artist.setting("select_area").shape = "CIRCLE"
    for seed, (element, offset) in enumerate((("VERT", 0), ("FACE", 0.25))):
        yield from artist.run(bpy.ops.mesh.select_mode, type=element)
        chance, strokes = random.Random(seed), []
        for held in ((), ("shift",), ("shift",), ("ctrl",), (), ("shift",)):
            x, y = (chance.randrange(-3, 0) / 2 + offset for _ in "xy")
            path = [artist.pixel_of((x + step / 2, y, 0)) for step in range(3)]
            strokes.append((path, held, "LEFTMOUSE"))
        state, clear = partial(_selected_elements, grid, element), bpy.ops.mesh.select_all
        yield from _compare(artist, strokes, element, clear, state, "builtin.select_circle")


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


def check_the_hover_names_what_a_click_takes_of_objects_without_a_surface(artist):
    with artist.context():
        spots = _objects_without_a_surface()
    spots.popitem()  # Grease Pencil does not light up
    kinds = {"PLAIN_AXES": (1, 0, 0), "SPHERE": (0.7, 0.7, 0), "CONE": (0, 2, 0), "CUBE": (1, 0, 1)}
    for x, (kind, point) in zip((-2.4, -1.2, 0, 1.2), kinds.items(), strict=True):
        scenes.add(kind, empty_display_type=kind, empty_display_size=0.3, location=(x, -2, 1))
        spots[kind] = Vector((x, -2, 1)) + 0.3 * Vector(point)
    scenes.add("Camera", bpy.data.cameras.new("Camera"), location=(2.4, -2, 3))
    scenes.add("Under", empty_display_size=0.3, location=(0, 0, -1))
    scenes.plane("Floor", size=3)
    yield from artist.look(distance=13, projection="ORTHO")
    yield from artist.take_tool()
    for name, point in (spots | {"Camera": (2.9, -2, 0), "Floor": (0, 0, 0)}).items():
        yield from artist.move(artist.pixel_of(point))
        yield from until(artist.readout)
        assert artist.readout()["Object"] == name
        yield from artist.press("LEFTMOUSE")
        assert selected_names() == {name}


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
