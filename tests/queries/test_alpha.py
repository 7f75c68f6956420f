"""Rays through see-through materials, in every query."""

import bpy
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
import shaders
from raypick import Picker
from raypick.core import dispatch
from scenes import CENTRE, down
from shaders import Shader, assert_as_cycles

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def seen(picker=None):
    picker = picker or Picker.from_camera()
    hit = picker.pick(CENTRE)
    assert hit == picker.pick_many([CENTRE])[0]
    return hit and hit.object_name


def leaf(*cards, seed=0):
    s = Shader(*cards)
    return s.cut(s("TexImage", image=shaders.image(shaders.noise(seed)), out="Alpha"))


def foliage():
    """Cards in one mesh with bark between them, other meshes, and instances."""
    card, random = shaders.card(), np.random.default_rng(0)
    grid = scenes.grid("Mixed", 3, location=(0.5, 0, 1))
    leaf(card, grid), leaf(grid, seed=1), grid.data.materials.append(None)
    grid.data.polygons.foreach_set("material_index", [0, 1, 2] * 3)
    source = scenes.plane("Source", into=scenes.collection(linked=False))
    leaf(source, seed=2)
    for place, turn in random.uniform(-1.5, 1.5, (12, 2, 3)):
        scenes.instance(source.users_collection[0], location=place, rotation_euler=turn)


def test_54_a_leaf_card_shows_the_soil_around_the_leaf():
    s, (y, x) = Shader(shaders.card()), np.indices((512, 512)) / 256 - 1
    pixels = np.ones((512, 512, 4))
    pixels[..., 3] = x**2 + 3 * y**2 < 0.8
    s.alpha(s("TexImage", image=shaders.image(pixels), out="Alpha"))
    assert_as_cycles()


def mixed(s, factor, other="BsdfDiffuse", color=(1, 1, 1, 1)):
    return s("MixShader", factor, s("BsdfTransparent", color), s(other))


SURFACES = {
    "alpha 0": ("Floor", lambda s: s("BsdfPrincipled", Alpha=0)),
    "alpha at the threshold": ("Card", lambda s: s("BsdfPrincipled", Alpha=0.5)),
    "transparent": ("Floor", lambda s: s("BsdfTransparent")),
    "dark transparent": ("Card", lambda s: s("BsdfTransparent", (1, 0.2, 0.2, 1))),
    "mix below 0": ("Floor", lambda s: mixed(s, s.math("SUBTRACT", 0, 3))),
    "mix": ("Card", lambda s: mixed(s, 0.6)),
    "added glow": ("Floor", lambda s: s("AddShader", s("BsdfTransparent"), s("Emission"))),
    "glass": ("Card", lambda s: s("BsdfGlass")),
    "glass without shadows": (
        "Card",
        lambda s: s(
            "MixShader", s("LightPath", out="Is Shadow Ray"), s("BsdfGlass"), s("BsdfTransparent")
        ),
    ),
    "a colour": ("Card", lambda s: s("TexNoise")),
    "noise between solids": (
        "Card",
        lambda s: s("MixShader", s("TexNoise"), s("BsdfDiffuse"), s("BsdfGlass")),
    ),
    "noise switched off": (
        "Floor",
        lambda s: s("BsdfPrincipled", Alpha=s("Mix", 0, 0, s("TexNoise"))),
    ),
}


@pytest.mark.parametrize("name", SURFACES)
def test_55_shaders(name):
    s, (expected, build) = Shader(shaders.card()), SURFACES[name]
    s.surface(build(s))
    assert seen() == expected
    cycles.assert_matches(Picker.from_camera().pick_image(), cycles.render_materials())
    assert seen(Picker.from_camera(alpha_threshold=0)) == "Card"


def test_backfacing_and_camera_rays():
    bpy.data.objects.remove(shaders.card())
    s = Shader(scenes.sphere("Card", scale=(1.5, -1.5, 1.5)))
    s.alpha(s("NewGeometry", out="Backfacing"))
    assert not assert_as_cycles().front_facing[32, 48]
    s.alpha(s.math("SUBTRACT", 1, s("LightPath", out="Is Camera Ray")))
    assert (seen(), down(Picker.from_camera()).object_name) == ("Floor", "Card")


def test_foliage_against_cycles():
    foliage()
    assert_as_cycles()


@pytest.mark.parametrize("numba", [True, False])
def test_every_query_agrees(monkeypatch, numba):
    if not numba:
        monkeypatch.setattr(dispatch, "STATE", dispatch.DispatchState(failure="off"))
    foliage()
    picker = Picker.from_camera()
    image = picker.pick_image()
    layers = [image, image.behind(), image.behind().behind()]
    for y, x in np.random.default_rng(1).integers((10, 20), (54, 76), (60, 2)).tolist():
        expected = [hit for each in layers if (hit := each[y, x])]
        assert picker.pick_all((x, y))[:3] == expected
        assert picker.pick((x, y)) == expected[0]

    eye = np.array(bpy.context.scene.camera.location)
    pixels = np.indices((96, 64)).T.reshape(-1, 2)
    floor = Picker.from_camera(objects=[bpy.data.objects["Floor"]]).pick_many(pixels)
    open_sky = image.object_index.ravel() == image.object_names.index("Floor")
    np.testing.assert_array_equal(picker.project(floor.location)[1], open_sky)
    blocked = picker.occluded(eye, floor.location - eye, far=floor.distance - 0.01)
    np.testing.assert_array_equal(blocked, ~open_sky)


def test_faces_behind_a_cut_out_are_visible():
    s, cube = Shader(shaders.card()), scenes.cube(scale=(0.5,) * 3, location=(0, 0, -1))
    s.cut(s.math("ABSOLUTE", s("SeparateXYZ", s("TexCoord", out="Object"))), 0.2)
    assert scenes.TOP in Picker.from_camera().visible_faces()[cube]
    assert cube not in Picker.from_camera(alpha_threshold=0).visible_faces()


def test_the_threshold_comes_from_the_view_layer_where_materials_show():
    Shader(shaders.card()).alpha(0.3)
    space, middle = scenes.viewport_above()
    camera, viewport = Picker.from_camera(), Picker.from_viewport()
    assert (seen(camera), seen(Picker.from_camera(render=False))) == ("Floor", "Card")
    assert down(Picker()).object_name == "Card"
    assert down(Picker(alpha_threshold=0.4)).object_name == "Floor"
    for kind, expected in ("SOLID", "Card"), ("MATERIAL", "Floor"), ("RENDERED", "Floor"):
        space.shading.type = kind
        assert viewport.pick(middle).object_name == expected
    bpy.context.view_layer.pass_alpha_threshold = 0.2
    assert (seen(camera), viewport.pick(middle).object_name) == ("Card", "Card")


@pytest.mark.parametrize("value", [-0.1, 128, float("nan"), "half", (0, 1)])
def test_a_bad_threshold_is_refused(value):
    with pytest.raises((TypeError, ValueError), match="alpha_threshold"):
        Picker(alpha_threshold=value)


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("modified", [False, True])
def test_a_kept_picker_follows_edits_to_materials(render, modified):
    card = shaders.card()
    if modified:
        scenes.modify(card, "SUBSURF", levels=0)
    s, group = Shader(card), Shader(group=True)
    group.tree.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketFloat")
    inner = group("Value")
    group("NodeGroupOutput", inner)
    outer = s.math("ADD", s("Group", node_tree=group.tree), 0)
    s.alpha(outer)
    picker = Picker.from_camera(render=render, alpha_threshold=0.5)
    for socket in inner, outer.node.inputs[1]:
        for value, expected in (1, "Card"), (0, "Floor"):
            socket.default_value = value
            assert seen(picker) == expected
    for socket in inner, outer.node.inputs[1]:
        scenes.keyframe(socket, "default_value", {2: 1, 3: 0})
        for frame, expected in (2, "Card"), (3, "Floor"):
            bpy.context.scene.frame_set(frame)
            assert seen(picker) == expected
        socket.id_data.animation_data_clear()
    card.data.materials[0] = None
    assert seen(picker) == "Card"


def test_a_kept_picker_follows_the_override():
    shaders.card()
    s, picker = Shader().alpha(0), Picker.from_camera()
    assert seen(picker) == "Card"
    bpy.context.view_layer.material_override = s.material
    assert seen(picker) is None
    s.alpha(1)
    assert seen(picker) == "Card"


def test_a_kept_picker_follows_edits_to_attributes():
    card, picker = shaders.card(), Picker.from_camera()
    s = Shader(card)
    s.alpha(s("Attribute", attribute_name="keep", out=2))
    assert seen(picker) == "Floor"
    for value, expected in (1, "Card"), (0, "Floor"):
        attributes = card.data.attributes
        (attributes.get("keep") or attributes.new("keep", "FLOAT", "FACE")).data[0].value = value
        card.data.update()
        assert seen(picker) == expected


def test_layers_are_of_the_scene_as_it_was():
    card = shaders.card()
    s = leaf(card, scenes.plane("Lid", size=2, location=(0, 0, 1)))
    expected, hits = Picker.from_camera().pick_image().behind(), Picker.from_camera().pick_image()
    bpy.data.materials.remove(s.material), bpy.data.images.remove(*bpy.data.images)
    assert seen() == "Lid"
    np.testing.assert_array_equal(hits.behind().distance, expected.distance)


def test_each_engine_takes_its_own_output():
    s = Shader(shaders.card()).alpha(0)
    s.end.target, s.end = "CYCLES", s.tree.nodes.new("ShaderNodeOutputMaterial")
    s.end.target = "EEVEE"
    s.alpha(1)
    picker = Picker.from_camera()
    assert seen(picker) == "Floor"
    bpy.context.scene.render.engine = shaders.EEVEE
    assert seen(picker) == "Card"


@pytest.mark.parametrize(
    ("node", "label"), [("TexNoise", "Noise Texture"), ("TexImage", "Image Texture")]
)
def test_a_node_that_cannot_be_evaluated_is_solid_with_one_warning(node, label):
    s, unseen = Shader(shaders.card()), Shader(scenes.cube(location=(0, 0, -9)), name="Unseen")
    for each in s, unseen:
        each.alpha(each.math("MULTIPLY", each(node), 1e-3))
    with pytest.warns(UserWarning, match=f"'Leaf'.*{label}") as warned:
        assert (seen(), Picker.from_camera().pick_image()[32, 48].object_name) == ("Card", "Card")
    assert len(warned) == 1


def test_points_take_alpha_that_needs_no_mesh_and_otherwise_warn():
    card, host = shaders.card(), scenes.mesh([(0.3, -0.4, 3.5)], [], "Points")
    s, nodes = Shader(card).alpha(1), scenes.Nodes(host)
    points = nodes("MeshToPoints", nodes.input, Radius=0.3)
    nodes.output(nodes("SetMaterial", points, Material=s.material))
    assert seen() == "Points"
    s.alpha(s.math("SUBTRACT", 1, s("LightPath", out="Is Camera Ray")))
    assert seen() == "Floor"
    s.alpha(s.math("MULTIPLY", s("UVMap"), 0.01))
    with pytest.warns(UserWarning, match="'Leaf'.*points and hair"):
        assert scenes.names(Picker.from_camera().pick_image()) == {"Points", "Floor"}
    assert seen() == "Points"


def test_an_endless_chain_of_nodes_is_solid_with_a_warning():
    s = Shader(shaders.card())
    value = s("NewGeometry", out="Backfacing")
    for _ in range(400):
        value = s.math("SINE", value)
    s.alpha(value)
    with pytest.warns(UserWarning, match="'Leaf'.*too large"):
        assert seen() == "Card"
