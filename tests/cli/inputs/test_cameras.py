from pathlib import Path

import numpy as np
import pytest

import scenes
from raypick.cli.inputs.cameras import file_names
from raypick.scene.snapshot import mesh

PHOTOS = ["left/a.jpg", "right/a.jpg", "b.JPG"]


@pytest.fixture(autouse=True)
def model():
    """Photograph n looks straight down on the point (n, 0, 0) of a floor."""
    scenes.plane(size=50)
    Path("sparse").mkdir()
    Path("sparse/cameras.txt").write_text("1 SIMPLE_RADIAL 9 5 10 4.5 2.5 0.01\n")
    lines = [f"{n + 1} 0 1 0 0 {-n} 0 6 1 {name}\n\n" for n, name in enumerate(PHOTOS)]
    Path("sparse/images.txt").write_text("".join(lines))


def photographs(run, *names, options=""):
    Path("marks.csv").write_text("x,y,camera\n" + "".join(f"4,2,{name}\n" for name in names))
    return run(f"pick --pixels marks.csv --camera sparse {options}")


def test_a_table_names_photographs(run):
    names = [*PHOTOS, "C:\\shoot\\right\\a.jpg", "./left/a", "b"]
    assert [row["world_x"] for row in photographs(run, *names).rows] == list("012102")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.jpg", "any of 2"), ("", "any of 3"), ("top/a.jpg", "no camera 'top/a.jpg'; it has")],
)
def test_a_photograph_in_doubt_is_never_guessed(run, name, cause):
    assert cause in photographs(run, name).error


def test_one_camera_of_a_model_at_another_size(run):
    assert run("pick --at 13,7 --camera sparse:b.JPG --size 27x15").rows[0]["world_x"] == "2"
    assert "on its side" in run("pick --at 1,1 --camera sparse:b.JPG --size 15x27").error
    assert "FILE:NAME" in run("pick --at 1,1 --camera sparse").error


@pytest.mark.parametrize(
    ("pattern", "name"), [("d.npz", "d_{}.npz"), ("{camera}/#.npz", "{}/1.npz")]
)
def test_an_image_for_each_camera_from_one_read(run, monkeypatch, pattern, name):
    copies, init = [], mesh.MeshCopy.__init__
    monkeypatch.setattr(mesh.MeshCopy, "__init__", lambda *a, **k: copies.append(init(*a, **k)))
    assert run(f"image --camera sparse -o {pattern}").status == 0
    for x, camera in enumerate(["left_a", "right_a", "b"]):
        np.testing.assert_allclose(
            np.load(name.format(camera))["location"][2, 4], (x, 0, 0), 0, 1e-9
        )
    assert len(copies) == 1


@pytest.mark.parametrize(
    ("names", "files"),
    [
        (["./train/r_0", "../up#?.png"], ["train_r_0", "up__"]),
        (["a.png", "a.jpg"], ["a.png", "a.jpg"]),
        (["a/b", "A_b"], ["a_b_1", "A_b_2"]),
    ],
)
def test_file_names_are_safe_and_differ(names, files):
    assert list(file_names(names).values()) == files
