"""Micromaps change no answer."""

import bpy
import numpy as np
import pytest

import scenes
import shaders
from raypick import Picker
from raypick.core import dispatch
from raypick.core.micromaps import CLEAR, OPAQUE
from raypick.queries import alpha
from raypick.scene.materials.texture import Texture
from shaders import Shader


@pytest.mark.parametrize("extension", ["REPEAT", "EXTEND", "CLIP", "MIRROR"])
@pytest.mark.parametrize("interpolation", ["Closest", "Linear", "Cubic"])
@pytest.mark.parametrize("most_blocks", [500, 5000])
def test_bounds_hold_every_sample(monkeypatch, most_blocks, interpolation, extension):
    monkeypatch.setattr("raypick.scene.materials.texture.MOST_BLOCKS", most_blocks)
    random = np.random.default_rng(0)
    texture = Texture(random.integers(1, 256, (2, 23, 38), np.uint8), False)
    low = np.float32(random.uniform(-2.5, 2.5, (2, 5000)))
    high = low + np.float32(random.random((2, 5000)) ** 4 / 2)
    u, v = zip(low, high, strict=True)
    least, most = texture.bounds(u, v, interpolation, extension)
    assert np.isfinite(least).mean() > 0.8
    for share in np.float32([0, 1, *random.random(20)]):
        inside = (low + (high - low) * np.float32([[share], [random.random()]])).clip(low, high)
        values = texture.sample(*inside, interpolation, extension)
        assert not ((values < least - 1e-6) | (values > most + 1e-6)).any()


def leaf_image(seed):
    y, x = np.indices((50, 70)) / 60
    pixels = np.ones((50, 70, 4))
    pixels[:] = np.clip(4 * np.sin(7 * x + seed) * np.cos(5 * y), 0, 1)[..., None]
    return pixels


ALPHAS = {
    "painted": lambda s, texture: s.math(
        "MULTIPLY", texture.outputs["Alpha"], s("VertexColor", layer_name="Paint")
    ),
    "alpha": lambda s, texture: texture.outputs["Alpha"],
    "colour": lambda s, texture: s("ValToRGB", s("Invert", 1, texture.outputs["Color"])),
    "mask": lambda s, texture: s.math(
        "SUBTRACT", 1, s.math("LESS_THAN", s.math("MULTIPLY", texture.outputs["Alpha"], 0.9), 0.3)
    ),
}


@pytest.mark.parametrize("kind", ALPHAS)
def test_an_image_is_the_same_with_and_without_them(monkeypatch, kind):
    pytest.importorskip("numba")  # only the compiled search reads micromaps
    card, image = shaders.card(), shaders.image(leaf_image(0))
    twice = scenes.plane("Twice", location=(1, 1, 1))
    scenes.modify(twice, "ARRAY", use_relative_offset=False, offset_u=0.3)  # copies in one place
    mixed = scenes.grid("Mixed", 2, location=(-1, -1, 2))
    s = Shader(card, twice, mixed)
    mixed.data.materials.append(None)
    Shader(mixed, name="Pane").alpha(0.1)
    mixed.data.polygons.foreach_set("material_index", [0, 1, 2, 0])
    for each in card, twice, mixed:
        paint = each.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data
        paint.foreach_set("color", np.random.default_rng(0).uniform(0.7, 1, 4 * len(paint)))
    place = s("Mapping", s("UVMap"), (0.3, 0, 0), (0, 0, 0.4), (1.3, 1, 1))
    s.alpha(ALPHAS[kind](s, s("TexImage", place, image=image).node))
    for height in -1, -2:
        scenes.add("Linked", card.data, location=(0, 0, height), rotation_euler=(0.2, 0, height))
    bpy.context.scene.render.resolution_percentage = 500

    made, build = [], alpha.build_micromaps
    monkeypatch.setattr(alpha, "build_micromaps", lambda *a: made.append(build(*a)) or made[-1])
    for picker, seed in (Picker.from_camera(), 0), (Picker.from_camera(), 1):
        shaders.paint(image, leaf_image(seed))
        quick = picker.pick_image()
        assert dispatch.STATE.failure is None
        cells = made[-1].cells
        assert min((cells == state).mean() for state in (CLEAR, OPAQUE)) > 0.05
        with monkeypatch.context() as without:
            without.setattr(alpha, "build_micromaps", lambda *_: None)
            plain = picker.pick_image()
        np.testing.assert_array_equal(quick.distance, plain.distance)
        np.testing.assert_array_equal(quick.triangle, plain.triangle)
        assert quick.object_names == plain.object_names
