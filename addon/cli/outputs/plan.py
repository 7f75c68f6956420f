"""Which frames go in which file, and which files an earlier run has finished."""

import json
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from ..inputs.frames import frame_path, is_per_frame
from .atomic_files import Outputs
from .exr import read_exr_settings
from .npz import read_npz_settings
from .png import read_png_settings

_READERS = {".npz": read_npz_settings, ".exr": read_exr_settings, ".png": read_png_settings}


class OutputFile(NamedTuple):
    path: Path | None  # None for standard output
    frames: Sequence[int]
    settings: dict[str, Any]  # what must be the same for two runs to share one job


def plan_files(
    outputs: Outputs,
    pattern: Path | None,
    frames: Sequence[int],
    settings: dict[str, Any],
    skip_existing: bool,
) -> list[OutputFile]:
    """Everything is checked before any work starts."""
    if pattern is None:
        return [OutputFile(None, frames, settings)]
    paths = [(pattern, frames)]
    if is_per_frame(pattern):
        paths = [(frame_path(pattern, frame), [frame]) for frame in frames]
    files = []
    for path, its_frames in paths:
        outputs.check(path)
        if skip_existing and path.is_file():
            _check_settings(path, settings)
            outputs.clear_leftovers(path)
        else:
            files.append(OutputFile(path, its_frames, settings))
    return files


def _check_settings(path: Path, settings: dict[str, Any]) -> None:
    earlier = {}
    # An unreadable file may be a farm's placeholder, and some formats hold no settings.
    with suppress(ValueError, KeyError, EOFError, BadZipFile, struct.error):
        earlier = _READERS[path.suffix.lower()](path)
    for name, value in json.loads(json.dumps(settings)).items():
        if earlier.get(name, value) != value:
            raise ValueError(
                f"--skip-existing: {path} was made with another --{name.replace('_', '-')} "
                f"({earlier[name]}, not {value}); remove it, or write elsewhere"
            )
