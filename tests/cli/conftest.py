"""Ways to run the command line, in a folder of its own."""

import csv
import io
import subprocess
import sys
from typing import NamedTuple

import bpy
import pytest

from raypick.cli.main import main


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        assert self.status == 0, self.stderr
        return list(csv.DictReader(io.StringIO(self.stdout)))

    @property
    def error(self):
        """The one line that a failure leaves."""
        assert self.status != 0
        assert self.stdout == ""
        [line] = self.stderr.splitlines()
        assert line.startswith("raypick: error: ")
        return line


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capfd):
    """In this process, where the scene that a test has built stands for the startup scene."""

    def run(command, *more):
        capfd.readouterr()
        status = main([*command.split(), *map(str, more)])
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def start():
    """In a process of its own."""
    started = []

    def start(command, **keywords):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        arguments = [sys.executable, "-m", "raypick", *command.split()]
        started.append(subprocess.Popen(arguments, **pipes | keywords))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run_apart(start):
    def run_apart(command, piped=None, **keywords):
        process = start(command, stdin=subprocess.PIPE, **keywords)
        stdout, stderr = process.communicate(piped, timeout=120)
        return Outcome(process.returncode, stdout or "", stderr)

    return run_apart


@pytest.fixture
def save(tmp_path):
    def save(name="scene.blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / name))
        return tmp_path / name

    return save
