import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import scenes
from raypick.cli.outputs.atomic_files import Outputs

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, FIFOs or signals")


def names(folder="."):
    return sorted(each.name for each in Path(folder).iterdir())


@posix_only
def test_inputs_are_never_written_over(run, save):
    scenes.camera()
    save()
    Path("marks1.csv").write_text("1,2\n")
    Path("link.csv").symlink_to("marks1.csv")
    Path("twin.csv").hardlink_to("marks1.csv")
    for output in ("marks1.csv", "./link.csv", "twin.csv", "marks#.csv"):
        assert "is an input" in run(f"pick --pixels marks1.csv -o {output}").error
    assert Path("marks1.csv").read_text() == "1,2\n"
    assert "is an input" in run("visible scene.blend --save scene.blend").error


def test_skip_existing(run):
    scenes.camera()
    Path("2.csv").write_text("finished")
    assert run("pick --at 1,1 --frames 1-3 -o #.csv --skip-existing").status == 0
    assert names() == ["1.csv", "2.csv", "3.csv"]
    assert Path("2.csv").read_text() == "finished"
    assert run("pick --at 1,1 --frames 1-3 -o #.csv").status == 0
    assert Path("2.csv").read_text().startswith("x,y,frame,hit")


@pytest.mark.parametrize(
    "command",
    [
        "pick --at 48,32 -o out.csv",
        "pick --at 48,32 -o out.json",
        "image --size 4x2 -o out.npz",
        "image --size 4x2 -o out.exr",
        "image --size 4x2 -o out.png",
        "visible --size 4x2 --save out.blend",
    ],
)
@pytest.mark.parametrize("share", [0.1, 0.9999])
def test_a_full_disk_keeps_the_old_file(run_apart, command, share):
    resource = pytest.importorskip("resource")
    assert run_apart(command).status == 0
    output = Path(command.split()[-1])
    room = int(output.stat().st_size * share)
    output.write_text("old")

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert f"cannot write {output}" in run_apart(command, preexec_fn=leave_little_room).error
    assert (names(), output.read_text()) == ([output.name], "old")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /dev/full")
def test_a_full_disk_behind_standard_output(run_apart):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in run_apart("pick --at 1,1", stdout=full).error


@posix_only
def test_a_signal_needs_no_input_to_end(start):
    os.mkfifo("marks.csv")
    process = start("pick --pixels marks.csv -o hits.csv")
    with Path("marks.csv").open("w"):  # returns once the command has opened it
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert names() == ["marks.csv"]


def test_a_reader_that_leaves_is_no_error_message(start):
    process = start("pick --at 1,1 --frames 1-100000 -q")
    assert process.stdout.readline().startswith("x,y,frame")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@posix_only
def test_a_signal_keeps_finished_frames(start, number):
    process = start("image --size 4x2 --frames 1-50000 -o ids/#.npz -q")
    while not Path("ids/3.npz").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert process.stderr.read().splitlines()[-1] == "raypick: stopped; finished files are kept"
    assert len(names("ids")) < 50_000
    for name in names("ids"):
        assert np.load(f"ids/{name}")["frame"] == int(name.removesuffix(".npz"))


def test_a_drive_that_does_not_number_its_files(run, monkeypatch):
    """Case 34."""
    stat = Path.stat

    def unnumbered(path, **keywords):
        mode, _, *rest = status = stat(path, **keywords)
        return os.stat_result([mode, 0, *rest], {"st_mtime_ns": status.st_mtime_ns})

    scenes.camera()
    monkeypatch.setattr(Path, "stat", unnumbered)
    Path("marks.csv").write_text("1,2\n")
    Path("2.csv").write_text("finished")
    assert run("pick --pixels marks.csv --frames 1-3 -o #.csv --skip-existing").status == 0
    assert names() == ["1.csv", "2.csv", "3.csv", "marks.csv"]
    assert "is an input" in run("pick --pixels marks.csv -o ./marks.csv").error


STOPPED_WHILE_WRITING = """
import os, signal, sys, time
from pathlib import Path
from itertools import chain, islice
from raypick.cli.main import main
from raypick.cli.outputs.writer_thread import WriterThread

def stop():
    time.sleep(0.3)
    while not any(Path().glob(".unfinished-*")):
        time.sleep(0.01)
    {stop}
    time.sleep(60)

def hand_over(self, consume, blocks, write=WriterThread.write):
    write(self, consume, chain(islice(blocks, 1), iter(stop, None)))

WriterThread.write = hand_over
main(sys.argv[1:])
"""


def stop_while_writing(stop, command):
    code = STOPPED_WHILE_WRITING.format(stop=stop)
    return subprocess.run([sys.executable, "-c", code, *command.split()], timeout=120, check=False)


@pytest.mark.parametrize("command", ["pick --at 1,1 -o a.csv", "image --size 4x2 -o a.exr"])
def test_ctrl_c_removes_a_file_that_is_open(command):
    """Case 34."""
    assert stop_while_writing("signal.raise_signal(signal.SIGINT)", command).returncode == 130
    assert names() == []


def test_a_resumed_job_clears_what_a_killed_one_left(run):
    """Case 40."""
    scenes.camera()
    stop_while_writing("os._exit(9)", "pick --at 1,1 -o #.csv")
    [leftover] = names()
    assert run("pick --at 1,1 --frames 2 -o #.csv --skip-existing").status == 0
    assert names() == [leftover, "2.csv"]  # for all that this run knows, frame 1 is in work
    assert run("pick --at 1,1 --frames 1-2 -o #.csv --skip-existing").status == 0
    assert names() == ["1.csv", "2.csv"]


def test_two_processes_may_write_the_same_frame():
    with Outputs(None).file(Path("1.csv")) as slow, Outputs(None).file(Path("1.csv")) as quick:
        slow.write(b"whole")
        quick.write(b"whole")
    assert (names(), Path("1.csv").read_text()) == (["1.csv"], "whole")


@posix_only
@pytest.mark.parametrize("command", ["pick --at 1,1 -o a.csv", "image --size 4x2 -o a.exr"])
def test_a_fifo_is_written_to(run, command):
    """Case 40."""
    scenes.camera()
    path = Path(command.split()[-1])
    assert run(command).status == 0
    size = path.stat().st_size
    path.unlink()
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:  # noqa: PTH123
        assert run(f"{command} --skip-existing").status == 0
        assert (len(reader.read()), path.is_fifo()) == (size, True)


@pytest.mark.parametrize("suffix", ["npz", "exr", "png"])
def test_a_job_is_not_resumed_with_other_settings(run, suffix):
    """Case 40."""
    scenes.camera()
    assert run(f"image --size 4x2 -o #.{suffix}").status == 0
    resume = f"image --frames 1-2 -o #.{suffix} --skip-existing"
    assert f"1.{suffix} was made with another --size" in run(f"{resume} --size 2x4").error
    assert "another --viewport-geometry" in run(f"{resume} --size 4x2 --viewport-geometry").error
    assert names() == [f"1.{suffix}"]
    Path(f"3.{suffix}").touch()
    assert run(f"{resume} --size 4x2 --frames 1-3").status == 0
    assert len(names()) == 3


def test_an_error_in_picking_keeps_the_frames_before_it(run):
    camera = scenes.camera()
    scenes.keyframe(camera, "scale", {1: (1, 1, 1), 2: (1, 1, 1), 3: (0, 0, 0)})
    assert run("pick --at 1,1 --frames 1-4 -o #.csv").status == 1
    assert names() == ["1.csv", "2.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every name is Unicode")
@pytest.mark.parametrize("suffix", ["npz", "exr", "png"])
def test_file_names_that_are_not_utf_8(run, suffix):
    name = os.fsdecode(b"T\xfcr")
    Path(name).mkdir()
    Path(name, f"{name}.obj").write_bytes(
        b"o T\xfcr\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 1 2\nf 1 2 3\n"
    )
    camera = {"K": np.eye(3).tolist(), "world_to_camera": np.eye(4).tolist(), "size": [2, 2]}
    Path(f"{name}.json").write_text(json.dumps(camera))
    command = f"image {name}/{name}.obj --camera {name}.json -o {name}/{name}.{suffix}"
    assert [run(f"{command} --skip-existing").status for _ in range(2)] == [0, 0]
    assert f"{name}.{suffix}" in names(name)
