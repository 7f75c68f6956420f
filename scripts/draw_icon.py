"""Draw the toolbar icon, a ray that strikes a cube's top face, in Blender's triangle format."""

from itertools import pairwise
from pathlib import Path

ICON = Path(__file__).parents[1] / "addon" / "ui" / "tool_icon.dat"
HEADER = b"VCO\x00\xff\xff\x00\x00"  # version 0; coordinates from (0, 0) to (255, 255)

LIGHT, SHADE, ORANGE = (229, 229, 229, 255), (160, 160, 160, 255), (255, 175, 41, 255)
# Convex polygons, back to front, with y up.
SHAPES = (
    (LIGHT, [(58, 124), (58, 58), (136, 22), (136, 88)]),
    (SHADE, [(144, 88), (144, 22), (222, 58), (222, 124)]),
    (ORANGE, [(140, 95), (219, 131), (140, 167), (61, 131)]),
    (LIGHT, [(34, 226), (104, 156), (113, 165), (43, 235)]),
    (LIGHT, [(144, 125), (121, 183), (86, 148)]),
)


def main() -> None:
    points, colors = bytearray(), bytearray()
    for color, (first, *others) in SHAPES:
        for second, third in pairwise(others):
            points += bytes((*first, *second, *third))
            colors += bytes(color * 3)
    ICON.write_bytes(HEADER + points + colors)


if __name__ == "__main__":
    main()
