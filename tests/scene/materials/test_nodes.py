"""Each node, and random graphs of them, against Cycles' Position pass."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import cycles_reference as cycles
import scenes
import shaders
from raypick import Picker
from raypick.scene.materials.arithmetic import MATH, VECTOR_MATH
from shaders import Shader, assert_as_cycles

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def choices(node, setting):
    return getattr(bpy.types, f"ShaderNode{node}").bl_rna.properties[setting].enum_items.keys()


def on_tiles(builders):
    """One render for many small materials, each on a strip of the card."""
    card = shaders.card()
    width = 4.4 / len(builders)
    card.hide_render = True
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = 192, 128
    for number, (name, build) in enumerate(builders.items()):
        strip = scenes.add(name, card.data.copy(), location=((number + 0.5) * width - 2.2, 0, 0))
        strip.scale.x = width / 3.2
        shader = Shader(strip, name=name)
        shader.stripes(build(shader))
    hits = Picker.from_camera().pick_image()
    wrong = cycles.differing(hits, cycles.render_materials())
    solid = Picker.from_camera(alpha_threshold=0).pick_image()
    assert (hits.distance > solid.distance).mean() > 0.2
    assert len(hits.objects) > len(builders) / 2
    names, counts = np.unique(
        np.take(solid.object_names, solid.object_index[wrong]), return_counts=True
    )
    assert {name: count for name, count in zip(names, counts, strict=True) if count > 2} == {}


def ramps(s):
    """Three values between -1.5 and 1.5 that vary differently over the card."""
    uv = s("TexCoord", out="UV")
    weights = (2.1, 0.7, 0), (-0.6, 2.3, 0), (1.1, -1.7, 0)
    dots = [s("VectorMath", uv, each, operation="DOT_PRODUCT") for each in weights]
    return [s.math("ADD", *each) for each in zip(dots, (-1.3, -0.8, 0.3), strict=True)]


def colors(s):
    return [s("TexImage", image=shaders.image(shaders.noise(n, (2, 3)))) for n in (1, 2)]


def vectors(s):
    a, b, c = ramps(s)
    return (
        s("CombineXYZ", a, b, c),
        s("CombineXYZ", s.math("ADD", b, 1.3), 0.7, s.math("SUBTRACT", a, 2)),
        s("CombineXYZ", -0.4, c, b),
    )


def test_every_math_operation():
    assert set(choices("Math", "operation")) == set(MATH)
    on_tiles(
        {name: lambda s, name=name: s.math(name, *ramps(s)) for name in MATH if name != "DEGREES"}
    )


def test_vector_math_and_mapping():
    operations = set(choices("VectorMath", "operation")) - {"REFRACT"}
    assert operations <= {*MATH, *VECTOR_MATH}
    builders = {
        name: lambda s, name=name: s("VectorMath", *vectors(s), operation=name)
        for name in sorted(operations)
    }
    builders["POWER"] = lambda s: s("VectorMath", vectors(s)[0], (2, 0.5, 3), operation="POWER")
    for kind in choices("Mapping", "vector_type"):
        builders[f"Mapping {kind}"] = lambda s, kind=kind: s(
            "Mapping", *vectors(s), (1.2, -0.7, 2), vector_type=kind
        )
    on_tiles(builders)


def test_every_blend_mode():
    def mix(mode):
        return lambda s: s("Mix", ramps(s)[1], *colors(s), data_type="RGBA", blend_type=mode)

    on_tiles({mode: mix(mode) for mode in choices("Mix", "blend_type")})


def color_ramp(s, value, interpolation, out=0):
    result = s("ValToRGB", value, out=out)
    ramp = scenes.configure(result.node.color_ramp, interpolation=interpolation)
    ramp.elements.new(0.3).color, ramp.elements.new(0.62).color = (1, 0.2, 0, 0.1), (0, 0.9, 1, 0.6)
    return result


def test_converters():
    builders = {
        "Invert": lambda s: s("Invert", ramps(s)[0], colors(s)[0]),
        "Legacy mix": lambda s: s(
            "MixRGB", ramps(s)[1], *colors(s), blend_type="ADD", use_clamp=True
        ),
        "Float mix": lambda s: s("Mix", *ramps(s), clamp_factor=False),
        "Vector mix": lambda s: s(
            "Mix", *vectors(s), data_type="VECTOR", factor_mode="NON_UNIFORM"
        ),
        "Clamp": lambda s: s("Clamp", *ramps(s)),
        "Clamp range": lambda s: s("Clamp", *ramps(s), clamp_type="RANGE"),
        "Gamma": lambda s: s("Gamma", colors(s)[0], 0.4),
        "Contrast": lambda s: s("BrightContrast", colors(s)[0], 0.1, 0.7),
        "Hue": lambda s: s("HueSaturation", 0.2, 1.3, 1.5, 0.8, colors(s)[0]),
        "Grey": lambda s: s("RGBToBW", colors(s)[0]),
        "Ramp alpha": lambda s: color_ramp(s, ramps(s)[1], "LINEAR", "Alpha"),
        "Vector range": lambda s: s("MapRange", *vectors(s), data_type="FLOAT_VECTOR"),
    }
    for kind in "CONSTANT", "EASE", "B_SPLINE":
        builders[kind] = lambda s, kind=kind: color_ramp(s, ramps(s)[1], kind)
    for kind in choices("MapRange", "interpolation_type"):
        builders[kind] = lambda s, kind=kind: s(
            "MapRange", ramps(s)[1], 0.9, -0.4, 0.1, 1.3, interpolation_type=kind
        )
    for mode in "RGB", "HSV", "HSL":
        builders[f"To {mode}"] = lambda s, mode=mode: s(
            "CombineXYZ", *s("SeparateColor", colors(s)[0], mode=mode).node.outputs
        )
        builders[f"From {mode}"] = lambda s, mode=mode: s(
            "CombineColor", *[s.math("FRACT", each) for each in ramps(s)], mode=mode
        )
    on_tiles(builders)


def bent_ball():
    """Smooth, deformed, and mirrored."""
    bpy.data.objects.remove(shaders.card())
    ball = scenes.sphere("Card", 3, scale=(1.7, 1.7, -1.7), rotation_euler=(0.3, 0.5, 0.2))
    ball.data.transform(Matrix.Translation((0.1, 0, 0.2)))
    ball.data.shade_smooth()
    scenes.modify(ball, "SIMPLE_DEFORM", angle=0.7)
    return ball


COORDINATES = [("TexCoord", out) for out in ("Generated", "Normal", "UV", "Object", "Camera")]
COORDINATES += [("TexCoord", "Window"), ("TexCoord", "Reflection")]
COORDINATES += [("NewGeometry", out) for out in ("Position", "Normal", "Incoming")]


@pytest.mark.parametrize(("node", "output"), COORDINATES)
def test_coordinates(node, output):
    s = Shader(bent_ball())
    s.stripes(s("VectorMath", s(node, out=output), (0.9, 0.5, 0.3), operation="DOT_PRODUCT"), 2)
    assert_as_cycles()


def with_shape_key():
    card = scenes.grid("Card", size=1.6)
    card.shape_key_add()
    key = scenes.configure(card.shape_key_add(), value=1)
    key.data[7].co.x, key.data[24].co.y = 0.3, 2.5
    return card


def being_edited():
    card = scenes.grid("Card", size=1.6)
    scenes.modify(card, "SUBSURF", levels=1, render_levels=1)
    scenes.enter("EDIT", card)
    return card


def instanced_by_nodes():
    card = scenes.grid("Card", size=0.6)
    nodes = scenes.Nodes(card)
    nodes.output(nodes("InstanceOnPoints", nodes("MeshCube", (2, 2, 1)), Instance=nodes.input))
    return card


def as_text():
    return scenes.text("Card", scale=(2.5, 1.5, 1))


@pytest.mark.parametrize("make", [with_shape_key, being_edited, instanced_by_nodes, as_text])
def test_generated_coordinates_and_named_maps_on_any_surface(make):
    bpy.data.objects.remove(shaders.card())
    s = Shader(make())
    s.stripes(s.math("ADD", s("TexCoord", out="Generated"), s("UVMap", uv_map="UVMap")))
    assert_as_cycles()


def test_coordinates_of_another_object_follow_it():
    s, picker = Shader(shaders.card()), Picker.from_camera()
    empty = scenes.add("Projector", rotation_euler=(0, 0, 1), scale=(2, 1, 1))
    s.stripes(s("TexCoord", out="Object", object=empty))
    before = assert_as_cycles(picker)
    empty.location.x = 0.7
    assert (assert_as_cycles(picker).distance != before.distance).sum() > 100


@pytest.mark.parametrize(
    ("projection", "blend"), [("BOX", 0), ("BOX", 0.6), ("SPHERE", 0), ("TUBE", 0)]
)
def test_projections(projection, blend):
    s, image = Shader(bent_ball()), shaders.image(shaders.noise())
    settings = {"image": image, "projection": projection, "projection_blend": blend}
    s.cut(s("TexImage", s("TexCoord", out="Generated"), out="Alpha", **settings))
    assert_as_cycles()


def add_attribute(mesh, name, kind, domain, seed=0):
    data = mesh.attributes.new(name, kind, domain).data
    field = next(each for each in ("color", "vector", "value") if hasattr(data[0], each))
    values = np.random.default_rng(seed).random((len(data), np.size(getattr(data[0], field))))
    data.foreach_set(
        field, (values > 0.5 if kind in ("INT", "BOOLEAN") else values).ravel().tolist()
    )


def test_attributes_colors_and_uv_maps(monkeypatch):
    def card():
        grid = scenes.grid("Grid", size=1.6)
        for seed, (name, (kind, domain)) in enumerate(kinds.items()):
            add_attribute(grid.data, name, kind, domain, seed)
        grid.data.color_attributes.render_color_index = 1
        grid.data.color_attributes.active_color_index = 0
        bpy.data.objects.remove(make_card())
        return grid

    kinds = {
        "float": ("FLOAT", "POINT"),
        "faces": ("FLOAT", "FACE"),
        "flag": ("BOOLEAN", "FACE"),
        "whole": ("INT", "POINT"),
        "vector": ("FLOAT_VECTOR", "POINT"),
        "map": ("FLOAT2", "CORNER"),
        "paint": ("FLOAT_COLOR", "POINT"),
        "bytes": ("BYTE_COLOR", "CORNER"),
    }
    make_card = shaders.card
    monkeypatch.setattr(shaders, "card", card)
    builders = {}
    for name in *kinds, "absent":
        for out in 0, 2, 3:
            builders[f"{name} {out}"] = lambda s, name=name, out=out: s(
                "Attribute", attribute_name=name, out=out
            )
    for name in "", "paint", "absent":
        for out in "Color", "Alpha":
            builders[f"{name} {out}"] = lambda s, name=name, out=out: s(
                "VertexColor", layer_name=name, out=out
            )
    for name in "", "map", "absent":
        builders[f"UV {name}"] = lambda s, name=name: s("UVMap", uv_map=name)
    on_tiles(builders)


def group_of(build, inputs, output="NodeSocketFloat"):
    inner = Shader(group=True)
    for name, kind in inputs.items():
        inner.tree.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
    inner.tree.interface.new_socket("Out", in_out="OUTPUT", socket_type=output)
    inner("NodeGroupOutput", build(inner, *inner("NodeGroupInput").node.outputs[:-1]))
    return inner.tree


def muted(socket):
    socket.node.mute = True
    return socket


def muted_link(s):
    total = s.math("ADD", *ramps(s)[:2])
    total.node.inputs[0].links[0].is_muted = True
    return total


def nested_groups(s):
    add = group_of(lambda g, a, b: g.math("MULTIPLY_ADD", a, 0.5, b), {"A": "Float", "B": "Float"})

    def twice(g, color):
        return g("Group", g("Group", color, 0.3, node_tree=add), color, node_tree=add)

    return s("Group", vectors(s)[0], node_tree=group_of(twice, {"Color": "Color"}))


def through(kind):
    def build(s):
        group = group_of(lambda g, a: g.math("MULTIPLY", a, 0.37), {"A": kind})
        value = s("Group", s.math("MULTIPLY", ramps(s)[1], 2), node_tree=group)
        return s.math("ADD", value, ramps(s)[0])

    return build


def unlinked_vector(hidden):
    def build(s):
        image = shaders.image(shaders.noise())
        group = group_of(lambda g, v: g("TexImage", v, image=image, out=1), {"Vector": "Vector"})
        group.interface.items_tree["Vector"].hide_value = hidden
        return s.math("ADD", s("Group", node_tree=group), ramps(s)[0])

    return build


def test_groups_reroutes_and_muting():
    on_tiles(
        {
            "Nested": nested_groups,
            "Integer": through("Int"),
            "Unlinked vector": unlinked_vector(False),
            "Hidden vector": unlinked_vector(True),
            "Reroute": lambda s: s("NodeReroute", s("NodeReroute", colors(s)[0])),
            "Loose reroute": lambda s: s.math("ADD", ramps(s)[1], s("NodeReroute")),
            "Muted": lambda s: muted(s.math("MULTIPLY", ramps(s)[1], 5)),
            "Muted, converting": lambda s: muted(s("RGBToBW", vectors(s)[0])),
            "Muted constant": lambda s: s.math("ADD", ramps(s)[1], muted(s.math("ADD", 0.2, 0.3))),
            "Muted source": lambda s: s.math("ADD", ramps(s)[1], muted(s("TexNoise"))),
            "Muted group": lambda s: muted(nested_groups(s)),
            "Muted link": muted_link,
        }
    )


def random_value(s, random, depth):
    def choose(*options):
        return options[random.integers(len(options))]

    def deeper():
        return random_value(s, random, depth - 1)

    def place():
        source = s("TexCoord", out=choose("UV", "Generated", "Object"))
        return s("Mapping", source, *random.uniform(0.3, 1.3, (3, 3)).tolist())

    def texture():
        settings = {"floats": choose(False, True), "space": choose(None, "Non-Color")}
        return s(
            "TexImage",
            place(),
            image=shaders.image(shaders.noise(random.integers(99)), **settings),
            interpolation=choose(*choices("TexImage", "interpolation")),
            extension=choose(*choices("TexImage", "extension")),
            out=choose(0, 1),
        )

    if not depth:
        return choose(texture, texture, lambda: s("SeparateXYZ", place(), out=choose(0, 1)))()
    mode = choose(*choices("Mix", "blend_type"))
    return choose(
        lambda: s.math(
            choose("ADD", "MULTIPLY", "MINIMUM", "SMOOTH_MAX", "SINE"), deeper(), deeper()
        ),
        lambda: s("Mix", deeper(), deeper(), deeper(), data_type="RGBA", blend_type=mode),
        lambda: s("Invert", random.random(), deeper()),
        lambda: color_ramp(s, deeper(), choose("LINEAR", "CONSTANT", "EASE")),
        lambda: s(
            "MapRange", deeper(), *random.uniform((-1, 0.5, 0, 0.7), (0, 2, 0.3, 2)).tolist()
        ),
        lambda: s("SeparateColor", deeper(), out=choose(0, 1, 2)),
        lambda: s("CombineColor", deeper(), deeper(), random.random()),
    )()


@pytest.mark.parametrize("seed", range(12))
def test_random_materials(seed):
    s = Shader(shaders.card(rotation_euler=(0.2, 0.1, seed)))
    value = random_value(s, np.random.default_rng(seed), 3)
    s.stripes(s.math("ADD", value, s("TexCoord", out="UV")))
    assert_as_cycles()
