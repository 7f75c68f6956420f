"""The command line's grammar and help, and every check that needs no file."""

import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from .fields import choose_fields
from .inputs.frames import is_per_frame
from .option_values import as_encoding, as_frames, as_output, as_pixel, as_size

SUFFIXES = {
    "pick": (".csv", ".json", ".npz"),
    "cast": (".csv", ".json", ".npz"),
    "image": (".npz", ".exr", ".png"),
    "visible": (".csv", ".json"),
}
SUMMARIES = {
    "pick": "the face under each of some pixels",
    "cast": "the first face along each of some rays",
    "image": "the face under every pixel, as arrays, passes or a preview",
    "visible": "the faces that cameras see",
}
EXAMPLES = {
    "pick": (
        "pick --at 960,540",
        "pick shot.blend --pixels marks.csv -o points.csv",
        "pick scan.ply --camera calibrated.json --at 10,20 30.5,40 --fields uv",
    ),
    "cast": ("cast room.glb --rays rays.csv -o hits.npz",),
    "image": (
        "image shot.blend --size 960x540 -o preview.png",
        "image shot.blend --frames 1-250 -o 'ids/####.exr' --skip-existing",
    ),
    "visible": (
        "visible shot.blend --frames 1-250 --save selected.blend",
        "visible shot.blend --camera Left --camera Right -o faces.csv",
    ),
}


class UsageError(ValueError):
    """The command was put wrongly."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parse_options(argv: Sequence[str]) -> Namespace:
    # Without the space, argparse would take the pixel -1,5 for an option.
    words = [f" {word}" if re.match(r"-\.?\d", word) else word for word in argv]
    options = _parser().parse_args(words or ["--help"])
    try:
        _complete(options)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return options


def _complete(options: Namespace) -> None:
    command, output = options.command, options.output
    options.suffix = output.suffix.lower() if output else f".{options.format or 'csv'}"
    if options.suffix not in SUFFIXES[command]:
        raise ValueError(f"-o {output}: {command} writes {', '.join(SUFFIXES[command])}")
    if options.format and options.suffix != f".{options.format}":
        raise ValueError(f"--format {options.format} contradicts -o {output}")
    if output and "#" in output.parent.name and not output.parent.is_dir():
        raise ValueError(f"-o {output}: #### belongs in the file's name, not its folder's")
    options.fields = choose_fields(options.suffix, options.fields)
    options.camera = options.camera or [None]
    if len(options.camera) > 1 and command != "visible":
        raise ValueError(f"{command} takes one --camera; only visible takes several")
    if command == "image" and len(options.frames or ()) > 1 and not is_per_frame(output):
        raise ValueError(f"-o {output}: several frames need #### in the name")
    if options.skip_existing and (not output or options.save):
        raise ValueError("--skip-existing needs -o, and does not go with --save")
    if options.save and options.save.suffix.lower() != ".blend":
        raise ValueError(f"--save {options.save}: the name must end in .blend")


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="raypick",
        description="Which face is under this pixel? Exact picking in Blender scenes and models.",
        epilog=_examples([each[0] for each in EXAMPLES.values()])
        + "\n\nEach command has its own help: raypick pick --help",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"raypick {__version__}")
    commands = parser.add_subparsers(
        dest="command", required=True, title="commands", metavar="COMMAND"
    )
    own_usage = {
        "pick": "(--at X,Y ... | --pixels TABLE) [-o FILE]",
        "cast": "--rays TABLE [-o FILE]",
        "image": "-o FILE",
        "visible": "[-o FILE] [--save FILE.blend]",
    }
    for name, summary in SUMMARIES.items():
        command = commands.add_parser(
            name,
            prog=f"raypick {name}",
            usage=f"%(prog)s [SCENE] {own_usage[name]} [options]",
            help=summary,
            description=f"Find {summary}.",
            epilog=_examples(EXAMPLES[name]),
            formatter_class=RawDescriptionHelpFormatter,
        )
        absent = ("at", "table", "camera", "size", "fields", "format", "save")
        command.set_defaults(**dict.fromkeys(absent))
        command.add_argument(
            "scene",
            nargs="?",
            type=Path,
            metavar="SCENE",
            help="a .blend, OBJ, PLY, STL, glTF, FBX or USD file (default: the startup scene)",
        )
        if name in ("pick", "cast"):
            _add_table_options(command.add_argument_group("input"), name)
        _add_output_options(command.add_argument_group("output"), name)
        _add_scene_options(command.add_argument_group("scene"), name)
    return parser


def _add_table_options(group: Any, command: str) -> None:
    table = {"dest": "table", "metavar": "TABLE"}
    if command == "pick":
        source = group.add_mutually_exclusive_group(required=True)
        source.add_argument(
            "--at",
            nargs="+",
            action="extend",
            type=as_pixel,
            metavar="X,Y",
            help="pixels; 0,0 is the centre of the top left one",
        )
        columns = "x, y and optionally frame, camera"
        source.add_argument("--pixels", **table, help=f"columns {columns}; - is standard input")
    else:
        columns = "ox, oy, oz, dx, dy, dz in world space and optionally frame"
        group.add_argument(
            "--rays", required=True, **table, help=f"columns {columns}; - is standard input"
        )
    group.add_argument(
        "--decimal", choices=("point", "comma"), help="the decimal mark, where 1,234 is in doubt"
    )
    group.add_argument(
        "--encoding",
        type=as_encoding,
        metavar="NAME",
        help="if not UTF-8, UTF-16 or Windows-1252, such as cp932",
    )


def _add_output_options(group: Any, command: str) -> None:
    is_image = command == "image"
    group.add_argument(
        "-o",
        "--output",
        type=Path if is_image else as_output,
        required=is_image,
        metavar="FILE",
        help=f"{', '.join(SUFFIXES[command])}; #### in the name makes a file for each frame"
        + ("" if is_image else " (default: standard output)"),
    )
    if not is_image:
        group.add_argument("--format", choices=("csv", "json"), help="of standard output")
    if command == "visible":
        group.add_argument(
            "--save", type=Path, metavar="FILE.blend", help="save a copy with those faces selected"
        )
    else:
        group.add_argument(
            "--fields",
            type=lambda text: text.replace(",", " ").split(),
            action="extend",
            metavar="LIST",
            help="what to write besides ids: all, or some such as depth,location,normal,uv",
        )
    group.add_argument(
        "--skip-existing", action="store_true", help="leave out frames whose file is there"
    )
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")
    group.add_argument(
        "-v", "--verbose", action="store_true", help="show Blender's messages on standard error"
    )


def _add_scene_options(group: Any, command: str) -> None:
    if command != "cast":
        group.add_argument(
            "--camera",
            action="append",
            metavar="NAME",
            help="a camera object, or a .json file with K, world_to_camera and size"
            + ("; may be repeated" if command == "visible" else "")
            + " (default: the scene's)",
        )
        if command == "visible":
            group.add_argument("--all-cameras", action="store_true", help="the scene's cameras")
        group.add_argument("--size", type=as_size, metavar="WxH", help="default: the render's")
    group.add_argument(
        "--frames",
        type=as_frames,
        metavar="LIST",
        help="such as 7 or 1-250 or 1-250x2 or 1,5,10-20 (default: the current frame)",
    )
    group.add_argument(
        "--objects",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="pick only these objects or collections, hidden or not",
    )
    for flag, text in (
        ("--viewport-geometry", "use the viewport's visibility and modifiers, not the render's"),
        ("--run-scripts", "run the scripts and Python drivers in a .blend that you trust"),
        ("--allow-incomplete", "go on although linked data is missing or a driver is blocked"),
    ):
        group.add_argument(flag, action="store_true", help=text)


def _examples(commands: Sequence[str]) -> str:
    return "examples:" + "".join(f"\n  raypick {each}" for each in commands)
