from contextlib import suppress
from pathlib import Path

import bpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raypick.cli.inputs.frames import LAST_FRAME, frame_path, parse_frames


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("7", [7]),
        ("1-4", [1, 2, 3, 4]),
        ("1..3", [1, 2, 3]),
        ("1-8x3", [1, 4, 7]),
        ("1-8:3", [1, 4, 7]),
        ("9, 2 - 3,3", [2, 3, 9]),
        ("-3--1,0", [-3, -2, -1, 0]),
    ],
)
def test_lists(text, frames):
    assert parse_frames(text) == frames


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a frame"),
        ("1,,2", "not a frame"),
        ("1.5", "not a frame"),
        ("5-1", "ends before"),
        ("1-5x0", "step"),
        ("1-99999999999", "outside"),
    ],
)
def test_bad_lists(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_frames(text)


@given(st.lists(st.tuples(st.integers(-99, 99), st.integers(0, 50), st.integers(1, 9)), min_size=1))
def test_any_ranges(ranges):
    text = ",".join(f"{first}-{first + length}x{step}" for first, length, step in ranges)
    expected = {
        at for first, length, step in ranges for at in range(first, first + length + 1, step)
    }
    assert parse_frames(text) == sorted(expected)


@given(st.text("0123456789-.,x: ", max_size=12) | st.text())
def test_any_text_gives_frames_or_a_value_error(text):
    with suppress(ValueError):
        frames = parse_frames(text)
        assert frames == sorted(set(frames))
        assert -LAST_FRAME <= frames[0] <= frames[-1] <= LAST_FRAME


@pytest.mark.parametrize("name", ["####", "a_##_b", "#a###", "#"])
@pytest.mark.parametrize("frame", [0, 7, 12345])
def test_names_are_blenders(name, frame, tmp_path):
    render = bpy.context.scene.render
    render.filepath = str(tmp_path / f"{name}.png")
    assert frame_path(Path(render.filepath), frame) == Path(render.frame_path(frame=frame))
