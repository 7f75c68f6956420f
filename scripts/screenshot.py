"""Take the picture of the tool for the docs, in the Blender that RAYPICK_BLENDER names."""

import argparse
import tempfile
from pathlib import Path

from checkout import ROOT
from environment import enter_environment

WINDOW = (1280, 760)  # at UI scale 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "images" / "tool.png")
    parser.add_argument("--scale", type=float, default=1.25, help="Blender's UI scale")
    parser.add_argument("--theme", choices=("Dark", "Light"), default="Dark")
    options = parser.parse_args()
    enter_environment("check")
    from real_blender import Blender

    options.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Blender.with_raypick(Path(folder), numba=False).call(
            ROOT / "tests" / "ui" / "showcase.py",
            window=(round(WINDOW[0] * options.scale), round(WINDOW[1] * options.scale)),
            picture=options.output.resolve(),
            scale=options.scale,
            theme=options.theme,
        )


if __name__ == "__main__":
    main()
