"""How the benchmark reports. Nothing here judges a time."""

import re
import shutil
import subprocess
import sys

import pytest

from benchmarks import page
from benchmarks.agreement import require
from benchmarks.process import Case, run_apart
from benchmarks.rows import Row
from benchmarks.trial import Peer, Settings, Side, Trial
from checkout import ROOT

SETTINGS = Settings(rounds=1, rows="", quick=True, cpu_time=False, profile=False)


def test_answers_that_differ_fail_their_row_and_no_other():
    rows = []
    trial = Trial("cube", SETTINGS, rows.append)
    for work, answer in ("wrong", 1), ("right", 2):
        peer = Peer(lambda: 2, name="peer", compare=lambda a, b: require(a == b, "they differ"))
        trial.time(work, Side(lambda answer=answer: answer), peer)
    wrong, right = rows
    assert "they differ" in wrong.failure
    assert wrong.cells() == ("wrong", "cube", "", "", "", "", "", "failed")
    assert (right.failure, right.peer) == ("", "peer")


def test_the_run_goes_on_after_a_case_fails_and_says_so(tmp_path):
    pytest.importorskip("embreex")
    (tmp_path / "broken.blend").write_text("not a scene")
    options = ["clicks", "--quick", "--model", "broken.blend", "--scenes", "models", "objects"]
    command = [sys.executable, ROOT / "scripts" / "benchmark.py", *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 1
    assert re.search(r"(?s)failed.*broken\.blend.*Repeated pick +400 objects +\d", run.stdout)
    assert "first_pick" in run.stderr.partition("These rows failed:")[2]


def test_a_case_that_takes_too_long_is_a_failed_row(monkeypatch):
    monkeypatch.setattr("benchmarks.process.LONGEST_WAIT", 0)
    (row,) = run_apart(Case("clicks", "first_pick", "scan"), SETTINGS)
    assert "No result after" in row.failure


def test_writing_a_group_keeps_the_rest_of_the_page(tmp_path, monkeypatch):
    copy = tmp_path / "page.md"
    shutil.copy(page.PAGE, copy)
    monkeypatch.setattr(page, "PAGE", copy)
    method = copy.read_text("utf-8").partition(page.END)[2]

    page.write_figures("clicks", [Row("Kept", "cube", 1e-3, peer="peer", theirs=3e-3, target=2)])
    page.write_figures("motion", [Row("Replaced", "cube", 1.0)])
    page.write_figures("motion", [Row("New", "cube", 2.0, limit=1.0)])

    rows = {row["Work"]: tuple(row.values()) for row in page.read_figures()}
    assert rows["Kept"] == ("Kept", "cube", "1 ms", "peer", "3 ms", "3x", "2x", "met")
    assert rows["New"] == ("New", "cube", "2 s", "", "", "", "up to 1 s", "missed")
    assert "Replaced" not in rows
    assert copy.read_text("utf-8").partition(page.END)[2] == method
