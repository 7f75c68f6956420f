"""Images of every kind against Cycles, and a kept picker while they change."""

import bpy
import cv2
import numpy as np
import pytest

import scenes
import shaders
from raypick import Picker
from shaders import Shader, assert_as_cycles, noise

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAR, SOLID = np.zeros((2, 2, 4)), np.ones((2, 2, 4))


def write(path, pixels, dtype=np.uint8):
    cv2.imwrite(
        str(path), (pixels[::-1, :, [2, 1, 0, 3]] * np.iinfo(dtype).max).round().astype(dtype)
    )
    return str(path)


def card_with(image, **settings):
    s = Shader(shaders.card())
    node = s("TexImage", image=image, out="Alpha", **settings)
    s.cut(node)
    return s, node.node


def seen(picker):
    return picker.pick(scenes.CENTRE).object_name


@pytest.mark.parametrize("extension", ["REPEAT", "EXTEND", "CLIP", "MIRROR"])
@pytest.mark.parametrize("interpolation", ["Closest", "Linear", "Cubic"])
def test_filtering(interpolation, extension):
    _, node = card_with(shaders.image(noise()), interpolation=interpolation, extension=extension)
    scenes.configure(node.texture_mapping, scale=(2, 1.7, 1), translation=(-0.5, -0.4, 0))
    assert_as_cycles()


@pytest.mark.parametrize(
    ("kind", "space", "alpha_mode", "uses_alpha"),
    [
        ("8", "sRGB", "STRAIGHT", False),
        ("8", "sRGB", "STRAIGHT", True),
        ("8", "sRGB", "PREMUL", False),
        ("8", "sRGB", "CHANNEL_PACKED", True),
        ("8", "sRGB", "NONE", True),
        ("8", "Non-Color", "STRAIGHT", True),
        ("8", "Linear Rec.709", "STRAIGHT", False),
        ("16", "sRGB", "STRAIGHT", True),
        ("16", "sRGB", "STRAIGHT", False),
        ("16", "Non-Color", "STRAIGHT", False),
        ("packed", "sRGB", "STRAIGHT", False),
        ("packed", "sRGB", "STRAIGHT", True),
        ("float", "Linear Rec.709", "PREMUL", True),
    ],
)
def test_color_spaces_and_alpha_modes(tmp_path, kind, space, alpha_mode, uses_alpha):
    pixels = noise(3)
    pixels[..., 3] = 0.6 + 0.4 * pixels[..., 3]
    if kind == "float":
        image = shaders.image(pixels, floats=True)
    else:
        dtype = np.uint16 if kind == "16" else np.uint8
        image = bpy.data.images.load(write(tmp_path / "leaf.png", pixels, dtype))
    image.colorspace_settings.name, image.alpha_mode = space, alpha_mode
    if kind == "packed":
        image.pack()
    s, is_linear = Shader(shaders.card()), space != "sRGB"
    color, alpha = s("TexImage", image=image).node.outputs
    s.cut(s.math("MULTIPLY", color, alpha) if uses_alpha else color, 0.4 if is_linear else 0.2)
    assert_as_cycles()


@pytest.mark.parametrize("packed", [False, True])
def test_udim_tiles(tmp_path, packed):
    for tile in 1001, 1002, 1011, 1012:
        write(tmp_path / f"leaf.{tile}.png", noise(tile, (3 + tile % 7, 4)))
    bpy.ops.image.open(filepath=str(tmp_path / "leaf.1001.png"), use_udim_detecting=True)
    (image,) = bpy.data.images
    assert len(image.tiles) == 4
    image.colorspace_settings.name = "sRGB"
    if packed:
        image.pack()
        for path in tmp_path.glob("*.png"):
            path.unlink()
    s, node = card_with(image)
    s.feed(node.inputs[0], s("Mapping", s("UVMap"), (0.05, 0.05, 0), Scale=(1.9, 1.9, 1)))
    assert_as_cycles()


@pytest.mark.parametrize("cyclic", [False, True])
def test_sequence_follows_the_frame(tmp_path, cyclic):
    for frame in range(1, 6):
        write(tmp_path / f"take2_{frame:03}.png", noise(frame))
    image = scenes.configure(
        bpy.data.images.load(str(tmp_path / "take2_001.png")), source="SEQUENCE"
    )
    (_, node), picker = card_with(image), Picker.from_camera()
    scenes.configure(node.image_user, frame_start=3, frame_duration=3, frame_offset=1)
    node.image_user.use_cyclic = cyclic
    for frame in 1, 4, 6:
        bpy.context.scene.frame_set(frame)
        assert_as_cycles(picker)


def test_painting_packing_and_generating_are_followed():
    image = bpy.data.images.new("Leaf", 2, 2, alpha=True)
    card_with(image)
    picker = Picker.from_camera()
    assert seen(picker) == "Card"
    image.generated_color[3] = 0
    assert seen(picker) == "Floor"
    for finish in lambda: None, image.pack:
        for pixels, expected in (SOLID, "Card"), (CLEAR, "Floor"), (SOLID, "Card"):
            shaders.paint(image, pixels), finish()
            assert seen(picker) == expected


def test_a_file_is_followed_and_its_image_left_unloaded(tmp_path):
    image = bpy.data.images.load(write(tmp_path / "leaf.png", CLEAR))
    card_with(image)
    picker, updates = Picker.from_camera(render=False, alpha_threshold=0.5), []
    bpy.context.view_layer.update()
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: updates.append(1))
    assert [seen(picker) for _ in bpy.context.scene.collection.all_objects] == ["Floor"] * 3
    assert (updates, list(bpy.data.images), image.has_data) == ([], [image], False)
    write(tmp_path / "leaf.png", SOLID), image.reload()
    assert seen(picker) == "Card"
    image.filepath = write(tmp_path / "other.png", CLEAR)
    assert seen(picker) == "Floor"
    image.alpha_mode = "NONE"
    assert seen(picker) == "Card"


@pytest.mark.parametrize("content", [None, b"not a picture"])
def test_an_unreadable_file_is_solid_with_one_warning(tmp_path, content):
    path = tmp_path / "leaf.png"
    card_with(bpy.data.images.load(write(path, CLEAR)))
    path.write_bytes(content) if content else path.unlink()
    picker = Picker.from_camera()
    with pytest.warns(UserWarning, match="'Leaf'.*Image Texture.*leaf.png") as warned:
        assert (seen(picker), picker.pick_image()[32, 48].object_name) == ("Card", "Card")
    assert len(warned) == 1
    write(path, CLEAR)
    assert seen(picker) == "Floor"


def test_a_linked_image_is_found_beside_its_library(tmp_path):
    (folder := tmp_path / "bäume").mkdir()
    s = Shader(scenes.plane("Card", size=1.6))
    image = bpy.data.images.load(write(tmp_path / "leaf.png", noise()))
    s.cut(s("TexImage", image=image, out="Alpha"))
    (tmp_path / "leaf.png").rename(folder / "leaf.png")
    image.filepath = "//.\\leaf.png"
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "trees.blend"), relative_remap=False)
    scenes.empty_scene()
    with bpy.data.libraries.load(str(folder / "trees.blend"), link=True) as (_, wanted):
        wanted.objects = ["Card"]
    bpy.data.objects.remove(shaders.card("Unused"))
    bpy.context.scene.collection.objects.link(*wanted.objects)
    assert_as_cycles()


IMPORTS = {
    "glb": (bpy.ops.export_scene, "gltf", bpy.ops.import_scene, "gltf"),
    "fbx": (bpy.ops.export_scene, "fbx", bpy.ops.import_scene, "fbx"),
    "obj": (bpy.ops.wm, "obj_export", bpy.ops.wm, "obj_import"),
    "usdz": (bpy.ops.wm, "usd_export", bpy.ops.wm, "usd_import"),
}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("suffix", IMPORTS)
def test_55_what_the_importers_make(tmp_path, suffix, masked):
    pixels = noise(size=(300, 300))
    pixels[..., 3] = np.kron(noise(size=(3, 3))[..., 3] > 0.5, np.ones((100, 100)))
    s = Shader(scenes.plane("Card", size=1.6))
    texture = s("TexImage", image=bpy.data.images.load(write(tmp_path / "leaf.png", pixels)))
    alpha = texture.node.outputs["Alpha"]
    if masked and suffix in ("glb", "usdz"):
        alpha = s.math("SUBTRACT", 1, s.math("LESS_THAN", alpha, 0.4))
    s.surface(s("BsdfPrincipled", texture, Alpha=alpha))
    exporters, exporter, importers, importer = IMPORTS[suffix]
    getattr(exporters, exporter)(filepath=str(tmp_path / f"card.{suffix}"))
    scenes.empty_scene()
    getattr(importers, importer)(filepath=str(tmp_path / f"card.{suffix}"))
    (card,) = (each for each in bpy.data.objects if each.type == "MESH")
    bpy.data.objects.remove(shaders.card("Unused"))
    assert_as_cycles(shown=card.name, allowed=4 if masked else 12)
