"""An OBJ file rewritten so that Blender's importer loses neither precision nor faces."""

import re
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np
from numpy.typing import NDArray

from .meshes import local_origin


def count_faces(data: bytes) -> int:
    return data.count(b"\nf ") + data.count(b"\nf\t") or len(re.findall(rb"\n[ \t]+f\s", data))


def import_exactly(data: bytes, name: str) -> NDArray[np.float64]:
    lines = re.sub(rb"\\[ \t]*\r?\n", b" ", data.removeprefix(b"\xef\xbb\xbf")).splitlines()
    vertices = [line.split(None, 4)[1:] for line in lines if line.lstrip()[:2] in (b"v ", b"v\t")]
    positions = np.array([each[:3] for each in vertices], np.float64)
    origin = local_origin(positions)
    sources = list(range(len(vertices)))
    rest = list(_other_lines(lines, sources))
    local = (positions - origin).tolist()
    rewritten = Path(bpy.app.tempdir, name)  # an object without a name takes the file's
    with rewritten.open("wb") as file:
        for each in sources:
            (x, y, z), colour = local[each], b"".join(vertices[each][3:])
            file.write(b"v %.9g %.9g %.9g %s\n" % (x, y, z, colour))
        file.write(b"\n".join([*rest, b""]))
    _import_again(rewritten)
    rewritten.unlink()
    return origin


def _other_lines(lines: list[bytes], sources: list[int]) -> Iterator[bytes]:
    """A corner whose face has its vertex already gets a copy of it, added to `sources`."""
    defined, total = 0, len(sources)
    for line in lines:
        key, *corners = line.partition(b"#")[0].split() or [b""]
        if key == b"f":
            seen = set()
            corners = corners or [b"1"]
            corners += corners[-1:] * (3 - len(corners))
            for place, corner in enumerate(corners):
                given, slash, others = corner.partition(b"/")
                number = int(given) + (defined + 1) * given.startswith(b"-")
                if not 0 < number <= total:
                    raise ValueError(f"a face has a vertex beyond the file's {total:,}")
                if number in seen:
                    sources.append(number - 1)
                    number = len(sources)
                seen.add(number)
                corners[place] = b"%d%s%s" % (number, slash, others)
            yield b"f " + b" ".join(corners)
        elif key == b"v":
            defined += 1
        elif key != b"l":
            yield line


def _import_again(path: Path) -> None:
    """The materials of the first import stay, since only it could find their files."""
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes])
    materials = {each.name: each for each in bpy.data.materials}
    for each in materials.values():
        each.name = "First import"
    bpy.ops.wm.obj_import(filepath=str(path), validate_meshes=False)
    for name, material in materials.items():
        if blank := bpy.data.materials.get(name):
            blank.user_remap(material)
            bpy.data.materials.remove(blank)
        material.name = name
