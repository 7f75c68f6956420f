"""COLMAP's sparse models, as text or binary.

Each image is written with its own pose, composed from its rig's and its frame's where the model
has those. So only two of the files are read.
"""

import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..core.cameras.camera import Floats
from ..core.cameras.view import View
from ..core.validation import as_vector
from .colmap_models import MODELS, calibration_of
from .errors import located

SUFFIXES = (".bin", ".txt")  # COLMAP prefers the first, too
STEMS = ("cameras", "images", "points3D", "rigs", "frames")
POINT_BYTES = 24
# The start of an image's second line: X, Y and POINT3D_ID, for each of its points.
POINT = r"([-+.\deE]+\s+[-+.\deE]+\s+-?\d+(\s+|$))"
POINTS = re.compile(rf"{POINT}{{4}}|{POINT}+$")


class CameraRecord(NamedTuple):
    id: int
    model: str
    size: tuple[float, ...]
    params: tuple[float, ...]


class ImageRecord(NamedTuple):
    pose: tuple[float, ...]  # from world to camera: QW, QX, QY, QZ, TX, TY, TZ
    camera_id: int
    name: str


def files_in(folder: Path, suffix: str) -> list[Path]:
    return [folder / f"{stem}{suffix}" for stem in STEMS[:2]]


def read(cameras_path: Path, images_path: Path) -> dict[str, View]:
    binary = cameras_path.suffix.lower() == ".bin"
    calibrations, views = {}, {}
    with located(cameras_path):
        for camera in (_binary_cameras if binary else _text_cameras)(cameras_path):
            with located(f"camera {camera.id}"):
                if camera.id in calibrations:
                    raise ValueError("it is there twice")
                calibrations[camera.id] = calibration_of(camera.model, camera.size, camera.params)
    with located(images_path):
        for image in (_binary_images if binary else _text_images)(images_path):
            with located(f"image {image.name!r}"):
                if image.name in views:
                    raise ValueError("it is there twice")
                if image.camera_id not in calibrations:
                    raise ValueError(f"{cameras_path.name} has no camera {image.camera_id}")
                views[image.name] = calibrations[image.camera_id].view(_matrix_of(image.pose))
    return views


def _matrix_of(pose: tuple[float, ...]) -> Floats:
    w, x, y, z, *translation = as_vector(pose, "the pose", 7)
    square = w * w + x * x + y * y + z * z
    if abs(square - 1) > 0.05:
        raise ValueError(f"QW, QX, QY, QZ must be a unit quaternion, not {(w, x, y, z)}")
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.column_stack([np.eye(3) + 2 / square * (w * cross + cross @ cross), translation])


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered, without comments. A name that is not UTF-8 keeps its bytes, as in `os.listdir`."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))  # by its byte order mark
    with path.open(encoding=encoding, errors="surrogateescape") as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line and not line.startswith("#"):
                yield number, line


def _malformed(number: int, line: str, form: str) -> ValueError:
    return ValueError(f"line {number} must be {form}, parted by spaces, not {line[:120]!r}")


def _text_cameras(path: Path) -> Iterator[CameraRecord]:
    for number, line in _lines(path):
        try:
            camera_id, model, width, height, *params = line.split()
            size = float(width), float(height)
            yield CameraRecord(int(camera_id), model, size, tuple(map(float, params)))
        except ValueError:
            raise _malformed(number, line, "CAMERA_ID MODEL WIDTH HEIGHT PARAMS...") from None


def _text_images(path: Path) -> Iterator[ImageRecord]:
    """An image's line of points may be empty, and scripts and editors often leave it out."""
    after_image = False
    for number, line in _lines(path):
        after_image = not (after_image and POINTS.match(line))
        if after_image:
            try:
                _, qw, qx, qy, qz, tx, ty, tz, camera_id, name = line.split(maxsplit=9)
                pose = tuple(map(float, (qw, qx, qy, qz, tx, ty, tz)))
                yield ImageRecord(pose, int(camera_id), name)
            except ValueError:
                form = "IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME"
                raise _malformed(number, line, form) from None


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    try:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))
    except struct.error:
        raise ValueError("the file is cut short, or is not COLMAP's") from None


def _records(path: Path) -> Iterator[BinaryIO]:
    """The file, at the start of each record in turn."""
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "Q")):
            yield file
        if file.tell() != path.stat().st_size:
            raise ValueError("the file does not end where its last record does")


def _binary_cameras(path: Path) -> Iterator[CameraRecord]:
    names = list(MODELS)
    for file in _records(path):
        camera_id, number, *size = _unpack(file, "IIQQ")
        if number >= len(names):
            raise ValueError(f"camera {camera_id}: the camera model number {number} is unknown")
        params = _unpack(file, f"{MODELS[names[number]].total}d")
        yield CameraRecord(camera_id, names[number], tuple(size), params)


def _binary_images(path: Path) -> Iterator[ImageRecord]:
    size = path.stat().st_size
    for file in _records(path):
        _, *pose, camera_id = _unpack(file, "I7dI")
        name = b"".join(iter(lambda: file.read(1).strip(b"\0"), b""))  # noqa: B023
        file.seek(min(POINT_BYTES * _unpack(file, "Q")[0], size), 1)
        yield ImageRecord(tuple(pose), camera_id, name.decode(errors="surrogateescape"))
