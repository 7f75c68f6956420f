"""COLMAP's models, written and projected by COLMAP itself."""

import numpy as np
import pycolmap
import pytest

from raypick.camera_files import read_cameras

SIZE = 1600, 1200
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


def reconstruction(model="SIMPLE_RADIAL"):
    """Two frames of a rig with two cameras."""
    pycolmap.set_random_seed(1)
    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=1, num_cameras_per_rig=2, num_frames_per_rig=2, num_points3D=8
    )
    made = pycolmap.synthesize_dataset(options)
    for camera in made.cameras.values():
        camera.model, camera.params = model, PARAMS[model]
        camera.width, camera.height = SIZE
    return made


def write(folder, cameras=CAMERAS, images=IMAGES, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cameras.txt").write_bytes(cameras.encode(encoding))
    (folder / "images.txt").write_bytes(images.encode(encoding))
    return folder


@pytest.mark.parametrize("form", ["text", "binary"])
@pytest.mark.parametrize("model", PARAMS)
def test_every_model_agrees_with_colmap_over_the_whole_image(tmp_path, model, form):
    made = reconstruction(model)
    getattr(made, f"write_{form}")(tmp_path)
    views = read_cameras(tmp_path)
    assert sorted(views) == sorted(image.name for image in made.images.values())
    lines = np.linspace(0.01, np.subtract(SIZE, 0.01), 31)
    pixels = np.stack(np.meshgrid(*lines.T), axis=-1).reshape(-1, 2)
    for image in made.images.values():
        view = views[image.name]
        assert view.size == SIZE
        ray = view.camera.pixel_to_ray(*(pixels - 0.5).T)
        assert (ray.near < ray.far).all()
        points = np.transpose(ray.origin) + 3 * np.transpose(ray.direction)
        assert abs(image.camera.img_from_cam(image.cam_from_world() * points) - pixels).max() < 1e-6
        assert abs(view.camera.world_to_pixel(points) + 0.5 - pixels).max() < 1e-6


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
def test_bad_binary(tmp_path, name, damage, cause):
    reconstruction().write_binary(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read_cameras(tmp_path)
