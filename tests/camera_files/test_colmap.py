"""COLMAP's models, written and projected by COLMAP itself."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from checkout import ROOT
from raypick.camera_files import read_cameras

pytestmark = pytest.mark.no_bpy

SIZE = 1600, 1200
PIXELS = np.stack(np.meshgrid(*np.linspace(0.01, np.subtract(SIZE, 0.01), 31).T), -1).reshape(-1, 2)
ONE, TWO = [1100, 790, 615], [1100, 1120, 790, 615]  # focal lengths and the principal point
PARAMS = {
    "SIMPLE_PINHOLE": ONE,
    "PINHOLE": TWO,
    "SIMPLE_RADIAL": [*ONE, -0.08],
    "RADIAL": [*ONE, -0.2, 0.06],
    "OPENCV": [*TWO, -0.2, 0.06, 0.002, -0.003],
    "OPENCV_FISHEYE": [*TWO, 0.05, -0.02, 0.01, -0.003],
    "FULL_OPENCV": [*TWO, 0.54, -2.65, 0.0007, -0.0002, 1.57, 0.42, -2.47, 1.49],
    "FOV": [*TWO, 0.9],
    "SIMPLE_RADIAL_FISHEYE": [*ONE, -0.05],
    "RADIAL_FISHEYE": [*ONE, 0.05, -0.02],
    "THIN_PRISM_FISHEYE": [*TWO, 0.2, 0.1, 0.002, -0.003, -0.05, 0.02, 0.004, -0.001],
    "RAD_TAN_THIN_PRISM_FISHEYE": [
        *TWO,
        *(0.3, -0.2, 0.1, 0.05, -0.04, 0.01, 0.002, -0.003, 0.004, -0.001, 0.003, 0.002),
    ],
    "SIMPLE_DIVISION": [*ONE, -0.3],
    "DIVISION": [*TWO, 0.2],
    "SIMPLE_FISHEYE": ONE,
    "FISHEYE": TWO,
    "EUCM": [*TWO, 0.6, 1.1],
    "EQUIRECTANGULAR": SIZE,
}
CAMERAS = "# Camera list\n1 SIMPLE_RADIAL 640 480 500 320 240 0.1\n"
IMAGES = "# Image list\n7 0 1 0 0 0 0 6 1 b.jpg\n1.5 2 -1\n3 1 0 0 0 1 2 3 1 day 1/é.jpg\n\n"


def points_seen(view):
    ray = view.camera.pixel_to_ray(*(PIXELS - 0.5).T)
    assert (ray.near < ray.far).all()
    return np.transpose(ray.origin) + 3 * np.transpose(ray.direction)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """COLMAP's files for each model, and where it projects a point on each of our rays."""
    folder = tmp_path_factory.mktemp("colmap")
    colmap = [sys.executable, ROOT / "tests" / "colmap_reference.py"]
    (folder / "models.json").write_text(json.dumps([SIZE, PARAMS]))
    subprocess.run([*colmap, "write", folder], check=True, timeout=120)
    for each in folder.glob("*/*"):
        views = read_cameras(each)
        np.savez(each / "points.npz", **{name: points_seen(view) for name, view in views.items()})
    subprocess.run([*colmap, "project", folder], check=True, timeout=120)
    return folder


def write(folder, cameras=CAMERAS, images=IMAGES, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cameras.txt").write_bytes(cameras.encode(encoding))
    (folder / "images.txt").write_bytes(images.encode(encoding))
    return folder


@pytest.mark.parametrize("form", ["text", "binary"])
@pytest.mark.parametrize("model", PARAMS)
def test_every_model_agrees_with_colmap_over_the_whole_image(models, model, form):
    views = read_cameras(models / model / form)
    with np.load(models / model / form / "pixels.npz") as projected:
        assert sorted(views) == sorted(projected)
        assert len(views) == 4
        for name, view in views.items():
            assert view.size == SIZE
            assert abs(projected[name] - PIXELS).max() < 1e-6
            assert abs(view.camera.world_to_pixel(points_seen(view)) + 0.5 - PIXELS).max() < 1e-6


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace("1.5 2 -1\n", "").rstrip(), "utf-8"),
        (lambda text: text.replace("1.5 2 -1", "1.5 2e-05 -1 " * 9), "utf-16"),
        (lambda text: text.replace("\n", " \n\n").replace(" 0 ", "\t0  "), "utf-8"),
    ],
)
def test_text_as_people_save_it(tmp_path, change, encoding):
    clean = read_cameras(write(tmp_path / "clean"))
    assert list(clean) == ["b.jpg", "day 1/é.jpg"]
    assert read_cameras(write(tmp_path, change(CAMERAS), change(IMAGES), encoding)) == clean


def test_a_name_that_is_not_utf_8_keeps_its_bytes(tmp_path):
    name = list(read_cameras(write(tmp_path, encoding="cp1252")))[1]
    assert name.encode(errors="surrogateescape") == "day 1/é.jpg".encode("cp1252")


def test_ways_to_name_a_model(tmp_path):
    model = write(tmp_path / "sparse" / "0")
    for path in tmp_path, tmp_path / "sparse", str(model / "images.txt"), model / "cameras.txt":
        assert read_cameras(path) == read_cameras(model)
    write(tmp_path / "sparse" / "1")
    with pytest.raises(ValueError, match="several models"):
        read_cameras(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        read_cameras(tmp_path / "absent")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("SIMPLE_RADIAL", "DOUBLE_SPHERE", "cameras.txt: camera 1: .*DOUBLE_SPHERE is unknown"),
        (" 0.1\n", "\n", "4 parameters, not 3"),
        ("0.1", "0,1", "cameras.txt: line 2"),
        ("0.1", "nan", "finite"),
        (" 500 ", " -500 ", "focal length"),
        (" 1 b.jpg", " 1", "images.txt: line 2"),
        (" 1 b.jpg", " 2 b.jpg", "'b.jpg': cameras.txt has no camera 2"),
        ("7 0 1 0", "7 0 9 0", "unit quaternion"),
        ("day 1/é", "b", "'b.jpg': it is there twice"),
    ],
)
def test_bad_text(tmp_path, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read_cameras(write(tmp_path, CAMERAS.replace(old, new), IMAGES.replace(old, new)))


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("images.bin", lambda data: data[:-1], "does not end"),
        ("images.bin", lambda data: data[:75], "cut short"),
        ("cameras.bin", lambda data: data[:12] + b"c" + data[13:], "model number 99"),
    ],
)
def test_bad_binary(models, tmp_path, name, damage, cause):
    shutil.copytree(models / "SIMPLE_RADIAL" / "binary", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read_cameras(tmp_path)
