"""Runs the Python examples of each page in order, and follows the pages' links."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tracker.tracking.settings import SETTING_NAMES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    code = "\n".join(examples(page))
    for module in {"torch", "supervision"} & set(re.findall(r"^import (\w+)", code, re.MULTILINE)):
        pytest.importorskip(module)
    for folder in ("videos", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_reference_lists_every_setting():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in SETTING_NAMES if f"`{name}`" not in reference] == []
