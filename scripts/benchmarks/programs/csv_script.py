"""The command line's peer: the script that people write today, with `csv` and `scene.ray_cast`.

Arguments: a .blend file, a table of pixels or rays, and the table to write.
"""

import csv
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

COLUMNS = "hit object instancer face world_x world_y world_z distance normal_x normal_y normal_z"
MISS = [0] + [""] * 10


def ray_maker(header: list[str]) -> Callable[[list[str]], tuple[Any, Any]]:
    from mathutils import Vector  # exists only once bpy is imported

    scene = bpy.context.scene
    matrix = scene.camera.matrix_world
    eye, rotation = matrix.to_translation(), matrix.to_3x3()
    right, _, bottom, corner = (rotation @ at for at in scene.camera.data.view_frame(scene=scene))
    across = (right - corner) / scene.render.resolution_x
    down = (bottom - corner) / scene.render.resolution_y
    first = corner + (across + down) / 2

    def through_pixel(row: list[str]) -> tuple[Any, Any]:
        return eye, first + float(row[0]) * across + float(row[1]) * down

    def as_given(row: list[str]) -> tuple[Any, Any]:
        numbers = list(map(float, row))
        return Vector(numbers[:3]), numbers[3:]

    return through_pixel if header == ["x", "y"] else as_given


def main(blend: str, table: str, output: str) -> None:
    bpy.ops.wm.open_mainfile(filepath=str(Path(blend).resolve()))
    ray_cast, depsgraph = bpy.context.scene.ray_cast, bpy.context.evaluated_depsgraph_get()
    with Path(table).open(newline="") as source, Path(output).open("w", newline="") as target:
        reader, writer = csv.reader(source), csv.writer(target)
        header = next(reader)
        writer.writerow(header + COLUMNS.split())
        ray_of = ray_maker(header)
        for row in reader:
            origin, direction = ray_of(row)
            hit, point, normal, face, shown, _ = ray_cast(depsgraph, origin, direction)
            if hit:
                distance = (point - origin).length
                writer.writerow([*row, 1, shown.name, "", face, *point[:], distance, *normal[:]])
            else:
                writer.writerow(row + MISS)


if __name__ == "__main__":
    main(*sys.argv[1:])
