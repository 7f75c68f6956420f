import shlex
from pathlib import Path

import numpy as np
import pytest

import raypick
import scenes
from raypick.cli.grammar import COMMANDS, parse_options


def test_version_and_help(run):
    assert run("--version") == (0, f"raypick {raypick.__version__}\n", "")
    for command, (_, _, examples) in COMMANDS.items():
        assert command in run("--help").stdout
        for example in examples:
            assert example in run(f"{command} --help").stdout
            assert parse_options(shlex.split(example)).command == command


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("guess", "invalid choice"),
        ("pick", "--at --pixels"),
        ("pick --at 1", "not a pixel"),
        ("pick --at nan,1", "not a pixel"),
        ("pick --at 1,2 shot.blend", "SCENE goes before"),
        ("pick --at 1,2 -o hits.png", "writes .csv, .json, .npz"),
        ("pick --at 1,2 --fields colour", "has no 'colour'"),
        ("pick --at 1,2 --frames 9-1", "ends before it starts"),
        ("cast --rays a.csv --near 3 --far 2", "beyond --far"),
        ("cast --rays a.csv --far nan", "not a distance"),
        ("visible --alpha-threshold 2", "from 0 to 1"),
        ("visible a.blend --up Z", "--up is for"),
        ("visible a.obj --fps 30", "--fps is for glTF"),
        ("pick --at 1,2 --skip-existing", "needs -o"),
        ("pick --pixels a.csv --encoding klingon", "not an encoding"),
        ("image -o a.npz --frames 1-2", "####"),
        ("image -o a.npz --size 0x5", "not a size"),
        ("image -o a.npz --size 20000x20000", "over the limit"),
        ("visible --save a.csv", ".blend"),
    ],
)
def test_wrong_options(run, command, cause):
    outcome = run(command)
    assert cause in outcome.error
    assert outcome.status == 2


def test_failures(run):
    assert "no active camera" in run("pick --at 1,1").error
    assert "cannot read marks.csv: No such file" in run("pick --pixels marks.csv").error
    Path("marks.csv").write_text("x,y\n1,\x1b[2J\n")
    assert "marks.csv: line 2, column y: '\\x1b[2J'" in run("pick --pixels marks.csv").error
    scenes.camera().data.type = "CUSTOM"
    assert "custom" in run("pick --at 1,1").error
    assert run("pick --at 1,1").status == 1


def test_only_results_reach_standard_output(run_apart, save):
    scenes.cube()
    scenes.camera_above()
    save()
    quiet = run_apart("pick scene.blend --pixels -", piped="48 32\n")  # on Windows, case 32
    assert [row["object"] for row in quiet.rows] == ["Cube"]
    assert quiet.stderr == ""
    verbose = run_apart("pick scene.blend --at 48,32 --verbose")
    assert verbose.stdout == quiet.stdout
    assert "scene.blend" in verbose.stderr


def test_inside_blender(blender, run_apart, tmp_path):
    def inside(command):
        return blender.run("-c", "raypick", *command.split(), cwd=tmp_path, check=False)

    Path("marks.csv").write_text("X;Y;Name\n960;540,5;Tür\n", encoding="cp1252")
    assert inside("visible --size 32x18 --save seen.blend").stdout.count("Cube") == 3
    command = "pick seen.blend --pixels marks.csv --fields depth"
    [header, row], expected = inside(command).stdout.splitlines(), run_apart(command).stdout
    assert expected.startswith(f"{header}\n{row[:25]}")
    for suffix in ("npz", "exr", "png"):
        assert inside(f"image --size 32x18 -o image.{suffix}").returncode == 0
    assert np.load("image.npz")["hit"][9, 16]
    assert inside("--version").stdout == f"raypick {raypick.__version__}\n"
    assert [inside(each).returncode for each in ("pick", "visible absent.blend")] == [2, 1]
