"""Reads images when a hit first needs them, and again once they have changed.

Blender announces neither new pixels nor a file that was saved over, so each query looks.
"""

import re
import tempfile
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import bpy
import numpy as np
from bpy.types import Image, ImageUser
from numpy.typing import NDArray

from ..names import name_of
from .color import linear_to_srgb
from .texture import Texture

FIRST_TILE = 1001
_LINEAR_SPACES = ("Linear Rec.709", "Linear", "scene_linear")


class UnreadableImageError(Exception):
    """Its message completes "the image ..."."""


class ImageCopy:
    """The textures read so far of one image. They are freed with the last program that uses it."""

    def __init__(self, session_uid: int) -> None:
        self._session_uid = session_uid
        self._textures: dict[Hashable, tuple[Hashable, Texture]] = {}

    def texture(self, use: "ImageUse", tile: int, scene_frame: int) -> Texture:
        """As the image is now."""
        image = next((i for i in bpy.data.images if i.session_uid == self._session_uid), None)
        if image is None:
            raise UnreadableImageError("has been removed")
        space = image.colorspace_settings
        settings = _Settings(space.name, space.is_data, image.alpha_mode)
        content, read = _locate(image, tile, use.timing and use.timing.frame_at(scene_frame))
        key, version = (use.color, use.timing, tile), (content, settings)
        if content is None or key not in self._textures or self._textures[key][0] != version:
            self._textures[key] = version, _texture(read(), settings, use.color)
        return self._textures[key][1]


_COPIES: WeakValueDictionary[int, ImageCopy] = WeakValueDictionary()


class Timing(NamedTuple):
    """How a node plays an image sequence."""

    start: int
    duration: int
    offset: int
    cyclic: bool

    def frame_at(self, scene_frame: int) -> int:
        if not self.duration:
            return 0
        played = scene_frame - self.start + 1
        if self.cyclic:
            return (played - 1) % self.duration + 1 + self.offset
        return min(max(played, 0), self.duration) + self.offset


class ImageUse(NamedTuple):
    """What one output of an Image Texture node reads."""

    image: ImageCopy
    name: str
    color: bool  # or else alpha
    tiled: bool
    timing: Timing | None

    @classmethod
    def of(cls, image: Image, user: ImageUser, color: bool) -> "ImageUse":
        uid = image.original.session_uid
        timing = None
        if image.source == "SEQUENCE":
            timing = Timing(
                user.frame_start, user.frame_duration, user.frame_offset, user.use_cyclic
            )
        copy = _COPIES.setdefault(uid, ImageCopy(uid))
        return cls(copy, name_of(image), color, image.source == "TILED", timing)


class _Settings(NamedTuple):
    color_space: str
    is_data: bool
    alpha_mode: str


class _Pixels(NamedTuple):
    planes: NDArray[np.float32]  # indexed [channel, y, x]
    is_float: bool
    linear_from: str | None  # the colour space, if Blender has made them linear and premultiplied


def _locate(image: Image, tile: int, frame: int | None) -> tuple[Hashable, Callable[[], _Pixels]]:
    """What changes whenever the pixels do, or None if nothing does, and how to read them."""
    if image.source in ("MOVIE", "VIEWER"):
        raise UnreadableImageError("is a movie or a render")
    if image.source == "TILED" and image.tiles.get(tile) is None:
        raise UnreadableImageError("has no tile there")
    is_own = tile == FIRST_TILE and frame is None  # the only picture that `pixels` can give
    if is_own and image.is_dirty:
        return None, lambda: _read_pixels(image)
    if is_own and (image.source == "GENERATED" or image.tiles[0].is_generated_tile):
        size = image.generated_width, image.generated_height, image.use_generated_float
        return (image.generated_type, image.generated_color[:], size), lambda: _read_pixels(image)
    packed = next((each for each in image.packed_files if each.tile_number == tile), None)
    if packed is not None and frame is None:
        data, suffix = packed.packed_file.data, Path(packed.filepath).suffix
        return data, lambda: _read_pixels(image) if is_own else _read_packed(data, suffix)
    path = _path_of(image, tile, frame)
    try:
        status = path.stat()
    except OSError:
        raise UnreadableImageError(f"has no file {path}") from None
    return (path, status.st_mtime_ns, status.st_size), lambda: _read_file(path)


def _path_of(image: Image, tile: int, frame: int | None) -> Path:
    # A file saved on Windows has backslashes on every system.
    path = Path(bpy.path.abspath(image.filepath.replace("\\", "/"), library=image.library))
    if frame is not None:
        return path.with_stem(re.sub(r"\d+(?=\D*$)", lambda n: f"{frame:0{len(n[0])}}", path.stem))
    v, u = divmod(tile - FIRST_TILE, 10)
    name = path.name.replace("<UDIM>", str(tile)).replace("<UVTILE>", f"u{u + 1}_v{v + 1}")
    return path.parent / name


def _read_packed(data: bytes, suffix: str) -> _Pixels:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"tile{suffix}")
        path.write_bytes(data)
        return _read_file(path)


def _read_file(path: Path) -> _Pixels:
    """Outside `bpy.data`. Its settings stay the defaults: setting one aborts Blender 4.5."""
    with bpy.data.temp_data() as data:
        try:
            pixels = _read_pixels(data.images.load(str(path)))
        except RuntimeError:
            raise UnreadableImageError(f"cannot be read from {path}") from None
    if pixels.linear_from == "sRGB":  # 16 bits: back to the file's numbers, which Cycles filters
        rgb, alpha = pixels.planes[:3], pixels.planes[3]
        rgb[:] = linear_to_srgb(rgb / np.where(alpha > 0, alpha, 1))
        return _Pixels(pixels.planes, True, None)
    return pixels


def _read_pixels(image: Image) -> _Pixels:
    width, height = image.size
    if not width * height:
        raise UnreadableImageError("cannot be decoded")
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    if image.channels < 4:  # grey or RGB, without alpha
        pixels = np.dstack(
            [np.broadcast_to(pixels, (height, width, 3)), np.ones_like(pixels[..., 0])]
        )
    linear_from = image.colorspace_settings.name if image.is_float else None
    return _Pixels(pixels.transpose(2, 0, 1), image.is_float, linear_from)


def _texture(pixels: _Pixels, settings: _Settings, color: bool) -> Texture:
    """Alpha alone; or red, green, blue and, if Cycles multiplies them by it, alpha."""
    planes, is_float, linear_from = pixels
    has_alpha = settings.alpha_mode != "NONE"
    alpha = planes[3:] if has_alpha else np.ones_like(planes[:1])
    if not color:
        return Texture(_stored(alpha, is_float), False)

    rgb, space = planes[:3], settings.color_space or linear_from or "sRGB"  # none until loaded
    is_linear = space in (linear_from, *_LINEAR_SPACES) or settings.is_data
    if not is_linear and space != "sRGB":
        raise UnreadableImageError(f"has the color space {space!r}")
    if has_alpha and not settings.is_data and settings.alpha_mode != "CHANNEL_PACKED":
        premultiplied = linear_from is not None
        if bpy.app.version >= (5, 0):  # whose Cycles goes by the setting alone
            premultiplied = settings.alpha_mode == "PREMUL"
        rgb = np.concatenate([rgb if premultiplied else rgb * alpha, alpha])
    return Texture(_stored(rgb, is_float), not is_linear)


def _stored(planes: NDArray[np.float32], is_float: bool) -> NDArray[np.uint8] | NDArray[np.float32]:
    if is_float:
        return np.array(planes, np.float32, order="C")
    return (planes * np.float32(255.001)).astype(np.uint8, order="C")  # rounds down, as Cycles does
