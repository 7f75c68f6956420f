"""Every code block in the docs runs, and every link leads somewhere."""

import re
import subprocess
import sys

import pytest

from checkout import ROOT
from doc_pages import FENCED, follow_page, read_blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

RUN = {"python", "sh"}
DATA = {"csv", "json", "mermaid", "text", "toml"}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.installs] * (page.stem == "install"))
        for page in PAGES
    ],
)
def test_code_blocks_run(page, run_page):
    assert run_page(page).is_dir()


@each_page
def test_no_code_block_escapes_being_run(page):
    assert {block.language for block in read_blocks(page)} <= RUN | DATA
    assert "```" not in FENCED.sub("", page.read_text(encoding="utf-8"))


@each_page
def test_links_lead_to_files(page):
    prose = FENCED.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
@pytest.mark.parametrize("block", ["python\nassert False", "sh\nfalse | cat\ntrue"])
def test_a_failing_block_fails_its_page(block, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\ntouch begun\n```\n\n```{block}\n```\n")
    with pytest.raises(subprocess.CalledProcessError):
        follow_page(page, tmp_path, blender=None)
    assert (tmp_path / "page" / "begun").exists()
