"""Every `check_` function under scenarios/, run in a real Blender window, one launch to a file."""

import ast
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

HERE = Path(__file__).parent
WINDOW = (1000, 700)
SCENARIOS = {
    path.stem: [
        node.name
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")
    ]
    for path in sorted(HERE.glob("scenarios/*.py"))
}


def each_of(*topics):
    cases = [(topic, name) for topic in topics for name in SCENARIOS[topic]]
    return pytest.mark.parametrize(("topic", "name"), cases)


@cache
def failures_of(blender, topic):
    """A crash or a stray traceback fails each of the file's scenarios, from one launch."""
    job = {"module": f"scenarios.{topic}", "names": SCENARIOS[topic]}
    try:
        return blender.call(HERE / "artist.py", "perform", window=WINDOW, timeout=900, **job)
    except Exception as error:
        return dict.fromkeys(SCENARIOS[topic], str(error))


@each_of(*SCENARIOS)
def test_without_numba(blender, topic, name):
    failure = failures_of(blender, topic)[name]
    assert failure is None, failure


@each_of("dragging")
def test_with_numba(blender_with_numba, topic, name):
    failure = failures_of(blender_with_numba, topic)[name]
    assert failure is None, failure


def test_a_saved_viewport_answers_in_the_background_as_in_the_window(blender, tmp_path):
    script = HERE / "saved_views.py"
    in_window = blender.call(script, "save_views", window=WINDOW, folder=tmp_path)
    in_background = blender.call(script, "answers_in_files", paths=list(in_window))
    for path, (faces, distances) in in_window.items():
        assert len(set(faces)) > 3, path
        assert in_background[path][0] == faces, path
        np.testing.assert_allclose(in_background[path][1], distances, 1e-5, 1e-5, err_msg=path)


def test_a_script_picks_and_selects_in_the_background(blender):
    top = 0  # of the startup cube
    expected = {"face": top, "selected": [top], "result": ["FINISHED"]}
    assert blender.call(HERE / "background_script.py") == expected


def test_the_highlight_and_the_frozen_ray_are_drawn(blender, tmp_path):
    picture = tmp_path / "tool.png"
    blender.call(HERE / "showcase.py", window=WINDOW, picture=picture, scale=1, theme="Dark")
    viewport = np.asarray(Image.open(picture), int)[150:400, 80:640]
    red, green, blue = viewport.transpose(2, 0, 1)
    assert ((green > red + 60) & (blue > red + 60)).sum() > 500  # the hover's cyan
    assert ((red > 200) & (green > 200) & (blue < 120)).sum() > 200  # the ray's yellow


def test_the_highlight_and_the_tint_end_at_the_clipping_region(blender, tmp_path):
    kept, cut = blender.call(HERE / "clipped_face.py", window=WINDOW, folder=tmp_path)

    def colours_at(x, y):
        pictures = (Image.open(tmp_path / f"{name}.png") for name in ("plain", "lit", "tinted"))
        return {each.getpixel((x, each.height - 1 - y)) for each in pictures}

    assert len(colours_at(*kept)) == 3
    assert len(colours_at(*cut)) == 1
