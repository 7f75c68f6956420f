"""Where this checkout keeps things, and the Pythons that it is made for."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ADDON = ROOT / "addon"
SAMPLES = ROOT.parent / "shared" / "samples"  # other people's models, if they are there

LTS_PYTHONS = ("3.11", "3.13")  # those of Blender 4.5 and 5.2
