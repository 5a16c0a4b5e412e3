"""The manual's `sh` and `python` blocks run. Its `console` blocks need a node or an arm."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from arm_learning.cli import make_parser

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w+)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
SHELL = f'arm-learning() {{ "{sys.executable}" -m arm_learning "$@"; }}\n'

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *kinds):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, code) for kind, code in found if kind in kinds]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in blocks(page, "sh", "python"):
        if kind == "python":
            exec(code, names)
        else:
            done = subprocess.run(["bash", "-ec", SHELL + code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@every_page
def test_the_other_commands_exist_with_their_flags(page):
    makefile = (ROOT / "Makefile").read_text()
    for _, code in blocks(page, "console"):
        for line in code.replace("\\\n", " ").splitlines():
            words = [word for word in shlex.split(line, comments=True) if word != "&"]
            if words[:1] == ["arm-learning"]:
                assert make_parser(words[1]).parse_args(words[1:]).run
            elif words[:1] == ["make"]:
                assert f"\n{words[1]}:" in makefile
            elif words[:3] == ["ros2", "launch", "arm_learning"]:
                launch = (ROOT / "launch" / words[3]).read_text()
                assert all(f'"{word.split(":=")[0]}"' in launch for word in words[4:])


@every_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = target.partition("#")
        if "://" in target:
            continue
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, target


def test_the_reference_is_up_to_date():
    generator = runpy.run_path(os.fspath(ROOT / "scripts" / "reference.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "make reference"
