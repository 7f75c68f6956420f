"""The Linux libraries that bpy needs and pip cannot install.

Run as a script, it prints their Debian packages.
"""

from __future__ import annotations

import ctypes
import sys

# Each with its Debian and its Fedora package.
LIBRARIES = {
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libICE.so.6": ("libice6", "libICE"),
    "libSM.so.6": ("libsm6", "libSM"),
    "libX11.so.6": ("libx11-6", "libX11"),
    "libXext.so.6": ("libxext6", "libXext"),
    "libXfixes.so.3": ("libxfixes3", "libXfixes"),
    "libXi.so.6": ("libxi6", "libXi"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libXrender.so.1": ("libxrender1", "libXrender"),
}


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def explain_missing_libraries() -> str | None:
    """What to install before bpy can be imported, if anything."""
    if sys.platform != "linux":
        return None
    missing = {name: packages for name, packages in LIBRARIES.items() if not can_load(name)}
    if not missing:
        return None
    debian = " ".join(packages[0] for packages in missing.values())
    fedora = " ".join(packages[1] for packages in missing.values())
    return (
        f"These system libraries are missing: {', '.join(missing)}\n"
        "Install them, then run this command again.\n"
        f"  Debian, Ubuntu:  sudo apt-get update && sudo apt-get install {debian}\n"
        f"  Fedora, RHEL:    sudo dnf install {fedora}"
    )


if __name__ == "__main__":
    print(*(debian for debian, _ in LIBRARIES.values()))
