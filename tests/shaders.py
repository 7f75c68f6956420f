"""Short ways to build see-through materials, their images, and a card to show them on."""

import bpy
import numpy as np

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import configure

EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"


class Shader(scenes.Nodes):
    """A material, or with `group` a node group. Calling it adds a node, as for `scenes.Nodes`."""

    def __init__(self, *targets, name="Leaf", group=False):
        if group:
            self.tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
            return
        self.material = scenes.material(name)
        self.tree = self.material.node_tree
        self.tree.nodes.clear()
        self.end = self.tree.nodes.new("ShaderNodeOutputMaterial")
        for each in targets:
            each.data.materials.append(self.material)

    def __call__(self, kind, *inputs, out=0, **values):
        """Positional values go to the inputs in use, in order. `out` chooses the output."""
        node = self.tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
        configure(node, **{name: values.pop(name) for name in list(values) if name.islower()})
        for socket, value in zip([s for s in node.inputs if s.enabled], inputs, strict=False):
            self.feed(socket, value)
        for name, value in values.items():
            self.feed(node.inputs[name], value)
        outputs = [each for each in node.outputs if each.enabled]
        return node.outputs[out] if isinstance(out, str) else next(iter(outputs[out:]), None)

    def math(self, operation, *inputs):
        return self("Math", *inputs, operation=operation)

    def surface(self, shader):
        self.feed(self.end.inputs["Surface"], shader)
        return self

    def alpha(self, value):
        return self.surface(self("BsdfPrincipled", Alpha=value))

    def cut(self, value, level=0.5):
        """An alpha of 0 or 1, for which one sample of Cycles is exact."""
        return self.alpha(self.math("GREATER_THAN", value, level))

    def stripes(self, value, count=3):
        """Cut along many levels of the value, so that an error anywhere in its range shows."""
        return self.cut(self.math("FRACT", self.math("MULTIPLY_ADD", value, count, 0.2345)))

    def fog(self):
        self.feed(self.end.inputs["Volume"], self("VolumeAbsorption"))
        return self


def noise(seed=0, size=(7, 5)):
    """RGBA that bytes hold exactly, indexed [y, x]."""
    return np.random.default_rng(seed).integers(0, 256, (*size[::-1], 4)) / 255


def paint(target, pixels):
    target.pixels.foreach_set(np.float32(pixels).ravel())
    return target


def image(pixels, name="Image", *, floats=False, space=None, **values):
    """Packed, as Cycles does not see unsaved pixels."""
    height, width, _ = pixels.shape
    created = bpy.data.images.new(name, width, height, alpha=True, float_buffer=floats)
    paint(created, pixels).pack()
    if space:
        created.colorspace_settings.name = space
    return configure(created, **values)


def card(name="Card", **values):
    """It hangs over a floor, and fills most of the camera's view."""
    bpy.context.scene.render.engine = "CYCLES"
    scenes.plane("Floor", size=20, location=(0, 0, -3))
    scenes.camera((0.6, -0.9, 7), (0.01, 0.02, 0))
    return scenes.plane(name, size=1.6, **values)


def assert_as_cycles(picker=None, *, shown="Card", least=100, allowed=4):
    """Also that the material makes a difference: it both stops rays and lets them through."""
    hits = (picker or Picker.from_camera()).pick_image()
    solid = Picker.from_camera(alpha_threshold=0).pick_image()
    assert (hits.distance > solid.distance).sum() >= least
    assert (hits.object_index == hits.object_names.index(shown)).sum() >= least
    cycles.assert_matches(hits, cycles.render_materials(), allowed=allowed)
    return hits
