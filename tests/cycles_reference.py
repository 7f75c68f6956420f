"""What Cycles shows at each pixel centre: the reference that shares no code with the picker."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np

import scenes

FACE_ATTRIBUTE = "reference_face"


class Render(NamedTuple):
    """Arrays indexed [y, x], with row 0 at the top."""

    hit: np.ndarray
    location: np.ndarray
    depth: np.ndarray
    normal: np.ndarray  # of the flat triangle, turned towards the camera
    uv: np.ndarray
    face: np.ndarray  # as painted by `paint_faces`, or -1
    pass_index: np.ndarray


def paint_faces(*objects):
    """Write each face's number on it, for the modifiers to carry to the render."""
    for each in objects:
        numbers = np.arange(1, len(each.data.polygons) + 1, dtype=np.float32)
        attribute = each.data.attributes.new(FACE_ATTRIBUTE, "FLOAT", "FACE")
        attribute.data.foreach_set("value", numbers)
        each.data.update()


def render():
    """Render the current scene and view layer with every surface opaque."""
    layer = bpy.context.view_layer
    with ExitStack() as restore:
        material = _reporting_material()
        restore.callback(bpy.data.materials.remove, material)
        for name in ("hit", "face", "index", "flat"):
            output = layer.aovs.add()
            output.name, output.type = name, "COLOR" if name == "flat" else "VALUE"
            restore.callback(layer.aovs.remove, output)
        _change(restore, layer, material_override=material, use_pass_uv=True)
        stack = _render_passes(restore)

    return Render(
        hit=stack("hit", "X")[..., 0] > 0.5,
        location=stack("Position", "XYZ"),
        depth=stack("Depth", "Z")[..., 0],
        normal=stack("flat", "RGB"),
        uv=stack("UV", "UV"),
        face=stack("face", "X")[..., 0].round().astype(int) - 1,
        pass_index=stack("index", "X")[..., 0].round().astype(int),
    )


def render_materials():
    """With the scene's own materials, which leaves only `hit`, `location` and `depth`."""
    with ExitStack() as restore:
        stack = _render_passes(restore)
    location, depth = stack("Position", "XYZ"), stack("Depth", "Z")[..., 0]
    return Render(location.any(axis=-1), location, depth, None, None, None, None)


def _change(restore, owner, **values):
    for name, value in values.items():
        restore.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def _render_passes(restore):
    """Returns a function that stacks some components of a pass."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    change = partial(_change, restore)
    path = Path(restore.enter_context(tempfile.TemporaryDirectory())) / "passes.exr"
    for each in scene.view_layers:
        change(each, use=each == layer)
    change(layer, use_pass_position=True, use_pass_z=True)
    change(scene.render, engine="CYCLES", filepath=str(path), use_single_layer=False)
    change(scene.render, use_compositing=False, use_sequencer=False)
    change(scene.render, use_border=scene.render.use_border and scene.render.use_crop_to_border)
    change(scene.render, use_motion_blur=False, threads_mode="FIXED", threads=1)
    change(scene.cycles, samples=1, max_bounces=0, use_denoising=False, filter_width=0.01)
    change(scene.cycles, transparent_max_bounces=256)
    image = scene.render.image_settings
    if hasattr(image, "media_type"):
        change(image, media_type="MULTI_LAYER_IMAGE")
    change(image, file_format="OPEN_EXR_MULTILAYER", color_depth="32", exr_codec="NONE")
    bpy.ops.render.render(write_still=True)
    channels = _read_channels(*path.parent.iterdir())  # an eye adds its suffix

    def stack(name, components):
        return np.stack([channels[f"{layer.name}.{name}.{each}"] for each in components], axis=-1)

    return stack


def differing(hits, reference):
    """The pixels where only one of the two has a surface, or where they have different ones."""
    gap = np.linalg.norm(hits.location - reference.location, axis=-1)
    # Cycles works in float32, and a grazing ray slides far along a surface for a small error.
    facing = abs((hits.normal * _ray_directions(hits)).sum(axis=-1))
    reach = abs(hits.distance) + np.linalg.norm(hits.location, axis=-1)
    apart = gap * np.maximum(facing, 0.01) > 1e-4 * reach
    return (hits.hit != reference.hit) | (reference.hit & apart)


def assert_matches(hits, reference=None, *, faces=False, allowed=2):
    """Check a `pick_image` against a render that shows something."""
    reference = render() if reference is None else reference
    assert reference.hit.sum() > 10 * allowed, "the render shows next to nothing"
    assert hits.hit.shape == reference.hit.shape
    wrong = differing(hits, reference)
    assert wrong.sum() <= allowed, f"{wrong.sum()} of {reference.hit.sum()} surfaces differ"
    if faces:
        wrong |= reference.hit & (hits.face != reference.face)
        pairs = np.unique(np.c_[hits.face[wrong], reference.face[wrong]], axis=0).tolist()
        assert wrong.sum() <= allowed, f"{wrong.sum()} faces differ; (picked, shown): {pairs[:9]}"


def _ray_directions(hits):
    camera = bpy.context.scene.camera
    matrix = np.array(camera.matrix_world.normalized())
    if camera.data.type == "ORTHO":
        return -matrix[:3, 2]
    offsets = hits.location - matrix[:3, 3]
    return offsets / np.linalg.norm(offsets, axis=-1, keepdims=True)


def _reporting_material():
    material = scenes.material("Reference")
    nodes, links = material.node_tree.nodes, material.node_tree.links
    attribute, one = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeValue")
    attribute.attribute_name, one.outputs[0].default_value = FACE_ATTRIBUTE, 1.0
    sources = {
        "hit": one.outputs[0],
        "face": attribute.outputs[2],
        "index": nodes.new("ShaderNodeObjectInfo").outputs["Object Index"],
        "flat": nodes.new("ShaderNodeNewGeometry").outputs["True Normal"],
    }
    for name, source in sources.items():
        output = nodes.new("ShaderNodeOutputAOV")
        output.aov_name = name
        links.new(source, output.inputs["Color" if name == "flat" else "Value"])
    return material


def _read_channels(path):
    bpy.utils.expose_bundled_modules()
    import OpenImageIO

    channels, part = {}, 0
    image = OpenImageIO.ImageInput.open(str(path))
    while image.seek_subimage(part, 0):
        names = image.spec().channelnames
        pixels = image.read_image(part, 0, 0, len(names), "float")
        channels.update(zip(names, np.moveaxis(pixels, -1, 0), strict=True))
        part += 1
    image.close()
    return channels
