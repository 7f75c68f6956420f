"""What a command was asked to do, and every check that needs no file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .fields import choose_fields
from .inputs.frames import is_per_frame
from .inputs.models.formats import GLTF, USUAL_UP

SUFFIXES = {
    "pick": (".csv", ".json", ".npz", ".ply"),
    "cast": (".csv", ".json", ".npz", ".ply"),
    "image": (".npz", ".exr", ".png", ".ply"),
    "visible": (".csv", ".json"),
}

_SHAPE_RESULTS: tuple[str, ...] = ("size", "fields", "objects", "viewport_geometry", "up", "fps")
_SHAPE_RESULTS += ("exclude", "alpha_threshold", "eye", "near", "far")


@dataclass
class Options:
    command: str
    scene: Path | None = None
    at: list[str] | None = None
    up: str | None = None
    fps: float | None = None
    table: str = ""
    decimal: str = ""
    encoding: str | None = None
    output: Path | None = None
    format: str | None = None
    save: Path | None = None
    fields: list[str] = field(default_factory=list)
    camera: list[str] = field(default_factory=list)
    size: tuple[int, int] | None = None
    frames: list[int] | None = None
    objects: list[str] | None = None
    exclude: list[str] | None = None
    alpha_threshold: float | None = None
    eye: Literal["left", "right"] | None = None
    near: float | None = None
    far: float | None = None
    per_camera: bool = False
    compress: bool = False
    all_cameras: bool = False
    viewport_geometry: bool = False
    run_scripts: bool = False
    allow_incomplete: bool = False
    skip_existing: bool = False
    quiet: bool = False
    verbose: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """What must be the same for two runs to share the frames of one job."""
        return {name: getattr(self, name) for name in _SHAPE_RESULTS}

    def __post_init__(self) -> None:
        command, output = self.command, self.output
        self.suffix = output.suffix.lower() if output else f".{self.format or 'csv'}"
        if self.suffix not in SUFFIXES[command]:
            raise ValueError(f"-o {output}: {command} writes {', '.join(SUFFIXES[command])}")
        if self.format and self.suffix != f".{self.format}":
            raise ValueError(f"--format {self.format} contradicts -o {output}")
        if output and "#" in output.parent.name and not output.parent.is_dir():
            raise ValueError(f"-o {output}: #### belongs in the file's name, not its folder's")
        self.fields = choose_fields(self.suffix, self.fields)
        if self.far is not None and (self.near or 0) > self.far:
            raise ValueError("--near is beyond --far")
        if command == "image" and len(self.frames or ()) > 1 and not is_per_frame(output):
            raise ValueError(f"-o {output}: several frames need #### in the name")
        kind = self.scene.suffix.lower() if self.scene else ""
        if self.up and kind not in USUAL_UP:
            raise ValueError(f"--up is for {', '.join(USUAL_UP)}; other scenes name their up axis")
        if self.fps and kind not in GLTF:
            raise ValueError("--fps is for glTF, which counts seconds; other scenes count frames")
        if self.skip_existing and (not output or self.save):
            raise ValueError("--skip-existing needs -o, and does not go with --save")
        if self.save and self.save.suffix.lower() != ".blend":
            raise ValueError(f"--save {self.save}: the name must end in .blend")
