"""The command line's grammar and help."""

import re
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from .. import __version__
from . import option_values as values
from .options import SUFFIXES, Options


class Command(NamedTuple):
    summary: str
    usage: str
    examples: list[str]


COMMANDS = {
    "pick": Command(
        "the face under each of some pixels", "(--at X,Y ... | --pixels TABLE) [-o FILE]",
        ["pick --at 960,540",
         "pick shot.blend --pixels marks.csv -o points.csv",
         "pick scan.ply --camera calibrated.json --at 10,20 30.5,40 --fields uv"]),
    "cast": Command(
        "the first face along each of some rays", "--rays TABLE [-o FILE]",
        ["cast room.glb --rays rays.csv -o hits.npz"]),
    "image": Command(
        "the face under every pixel, as arrays, passes or a preview", "-o FILE",
        ["image shot.blend --size 960x540 -o preview.png",
         "image shot.blend --frames 1-250 -o 'ids/####.exr' --skip-existing",
         "image scan.ply --camera sparse/0 -o 'depth/{camera}.npz' --fields depth"]),
    "visible": Command(
        "the faces that cameras see", "[-o FILE] [--save FILE.blend]",
        ["visible shot.blend --frames 1-250 --save selected.blend",
         "visible shot.blend --camera Left --camera Right -o faces.csv"]),
}  # fmt: skip


class _Parser(ArgumentParser):
    def __init__(self, examples: list[str], **keywords: Any) -> None:
        epilog = "examples:" + "".join(f"\n  raypick {each}" for each in examples)
        keywords |= {"formatter_class": RawDescriptionHelpFormatter, "argument_default": SUPPRESS}
        super().__init__(epilog=epilog, **keywords)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parse_options(argv: Sequence[str]) -> Options:
    examples = [*(each.examples[0] for each in COMMANDS.values()), "pick --help"]
    about = "Which face is under this pixel? Exact picking in Blender scenes and models."
    parser = _Parser(examples, prog="raypick", description=about)
    parser.add_argument("--version", action="version", version=f"raypick {__version__}")
    add = parser.add_subparsers(dest="command", required=True, metavar="COMMAND").add_parser
    for name, (summary, own_usage, examples) in COMMANDS.items():
        usage, about = f"%(prog)s [SCENE] {own_usage} [options]", f"Find {summary}."
        command = add(name, help=summary, usage=usage, description=about, examples=examples)
        _add_inputs(command.add_argument_group("input"), name)
        _add_outputs(command.add_argument_group("output"), name)
        _add_scene_options(command.add_argument_group("scene"), name)
    # Without the space, argparse would take the pixel -1,5 for an option.
    words = [f" {word}" if re.match(r"-\.?\d", word) else word for word in argv]
    return Options(**vars(parser.parse_args(words or ["--help"])))


# fmt: off
def _add_inputs(group: Any, command: str) -> None:
    add = group.add_argument
    add("scene", nargs="?", type=Path, default=None, metavar="SCENE",
        help="a .blend, OBJ, PLY, STL, glTF, FBX or USD file (default: the startup scene)")
    add("--up", type=str.upper, choices=("Y", "Z"),
        help="the model's up axis; Z keeps its coordinates (default: Y for OBJ and glTF, else Z)")
    add("--fps", type=values.as_fps, help="frames to a second of glTF animation (default: 24)")
    if command == "pick":
        add_one = group.add_mutually_exclusive_group(required=True).add_argument
        add_one("--at", nargs="+", action="extend", type=values.as_pixel, metavar="X,Y",
                help="pixels; 0,0 is the centre of the top left one")
        add_one("--pixels", dest="table",
                help="columns x, y and optionally frame, camera; or .npy; - is standard input")
    if command == "cast":
        add("--rays", dest="table", required=True,
            help="columns ox, oy, oz, dx, dy, dz and optionally frame, near, far; or .npy; "
                 "- is standard input")
        add("--near", type=values.as_distance,
            help="where rays begin (default: at the origin, leaving a surface that it lies on)")
        add("--far", type=values.as_distance, help="where rays end (default: never)")
    if command in ("pick", "cast"):
        add("--decimal", choices=("point", "comma"), help="the mark, where 1,234 is in doubt")
        add("--encoding", type=values.as_encoding, metavar="NAME",
            help="if not UTF-8, UTF-16 or Windows-1252, such as cp932")


def _add_outputs(group: Any, command: str) -> None:
    add = group.add_argument
    about = f"{', '.join(SUFFIXES[command])}; #### in the name makes a file for each frame"
    if command == "image":
        add("-o", "--output", type=Path, required=True, metavar="FILE",
            help=f"{about}, and {{camera}} becomes the camera's name")
    else:
        add("-o", "--output", type=values.as_output, metavar="FILE", help=about)
        add("--format", choices=("csv", "json"), help="of standard output, used without -o")
    if command == "visible":
        add("--save", type=Path, metavar="FILE.blend", help="save a copy with those faces selected")
        add("--per-camera", action="store_true", help="each camera's faces, with pixel counts")
    else:
        add("--fields", type=values.as_fields, action="extend", metavar="LIST",
            help="what to write besides ids: all, or some such as depth,normal,uv,attr:NAME")
        add("--compress", action="store_true", help="make .npz and .exr smaller, and take longer")
    add("--skip-existing", action="store_true", help="leave out frames whose file is there")
    add("-q", "--quiet", action="store_true", help="show no progress bar")
    add("-v", "--verbose", action="store_true", help="show Blender's messages on standard error")


def _add_scene_options(group: Any, command: str) -> None:
    add = group.add_argument
    if command != "cast":
        add("--camera", action="append", metavar="NAME",
            help="a camera object, a camera file, a COLMAP model or a transforms.json; "
                 "FILE:NAME for one of its cameras; may be repeated (default: the scene's)")
        add("--eye", type=str.lower, choices=("left", "right"), help="of a stereo camera")
        add("--size", type=values.as_size, metavar="WxH", help="default: the camera's own")
    if command in ("image", "visible"):
        add("--all-cameras", action="store_true", help="the scene's cameras")
    add("--frames", type=values.as_frames, metavar="LIST",
        help="such as 7 or 1-250 or 1-250x2 or 1,5,10-20 (default: the current frame)")
    add("--objects", nargs="+", action="extend", metavar="NAME",
        help="pick only these objects or collections, hidden or not")
    add("--exclude", nargs="+", action="extend", metavar="NAME",
        help="let rays pass through these objects or collections")
    add("--alpha-threshold", type=values.as_share, metavar="ALPHA",
        help="rays pass where alpha is below it; 0 makes all solid (default: the view layer's)")
    add("--viewport-geometry", action="store_true",
        help="use the viewport's visibility and modifiers, not the render's")
    add("--run-scripts", action="store_true",
        help="run the scripts and Python drivers in a .blend that you trust")
    add("--allow-incomplete", action="store_true",
        help="go on although linked data is missing or a driver is blocked")
