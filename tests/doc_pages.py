"""Follow a page of the docs as a reader would, running its code blocks in order.

Python blocks share one namespace and start from Blender's startup scene. A block of any language
with `title="name"` after its opening fence is first saved under that name.
"""

import os
import re
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent  # a page's process cannot import scripts/
FENCED = re.compile(r'^( *)```(\w*)(?: title="(.+?)")?\n(.*?)^\1```$', re.MULTILINE | re.DOTALL)
CHECKOUT_ENTRIES = ("addon", "scripts", "LICENSE", "README.md", "pyproject.toml")

# A page that shows scripts/check.py must not start the whole suite again.
FEW_TESTS = "-k 'test_imports_point_one_way or test_triangle_test'"


class Block(NamedTuple):
    line: int
    language: str
    title: str | None
    code: str


def read_blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(text.count("\n", 0, found.start(4)), found[2], found[3], textwrap.dedent(found[4]))
        for found in FENCED.finditer(text)
    ]


def starts_blender(page):
    commands = (block.code for block in read_blocks(page) if block.language == "sh")
    return any(re.search(r"(^|\s)blender\s", command) for command in commands)


def make_commands(folder, blender):
    """A Python that borrows our packages, so that a page's `pip install` cannot change ours."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (folder / "raypick").symlink_to(ROOT / "addon")
    (packages / "borrowed.pth").write_text(f"{folder}\n{sysconfig.get_path('purelib')}\n")
    commands = folder / "bin"
    for module in ("pip", "raypick"):
        (commands / module).write_text(f'#!/bin/sh\nexec "{commands}/python" -m {module} "$@"\n')
        (commands / module).chmod(0o755)
    if blender:
        (commands / "blender").write_text(f'#!/bin/sh\nexec "{blender.executable}" "$@"\n')
        (commands / "blender").chmod(0o755)
    return commands


def follow_page(page, folder, blender):
    """Run the page in a process of its own, and return the folder that it worked in."""
    commands = make_commands(folder / "python", blender)
    working_folder = folder / "page"
    working_folder.mkdir()
    for name in CHECKOUT_ENTRIES:
        (working_folder / name).symlink_to(ROOT / name)
    environment = (blender.environment if blender else os.environ) | {
        "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}",
        "PWD": str(working_folder),  # where Blender 4.5 looks for a relative path
        "PYTEST_ADDOPTS": FEW_TESTS,
    }
    subprocess.run(
        [commands / "python", __file__, page],
        cwd=working_folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        timeout=300,
        check=True,
    )
    return working_folder


def run_blocks(page):
    namespace = {"__name__": "__main__"}
    for block in read_blocks(page):
        if block.title:
            Path(block.title).parent.mkdir(parents=True, exist_ok=True)
            Path(block.title).write_text(block.code, encoding="utf-8")
        if block.language == "python":
            exec(compile("\n" * block.line + block.code, page, "exec"), namespace)
        elif block.language == "sh":
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", block.code], check=True)


if __name__ == "__main__":
    sys.path[0] = ""  # a reader can import from their own folder, not from tests/
    run_blocks(Path(sys.argv[1]))
