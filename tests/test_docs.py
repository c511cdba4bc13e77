"""Runs the Python examples of each page in order, and follows the pages' links."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tracker.tracking.settings import SETTING_NAMES
from tracker.tracking.weights import WEIGHTS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RELEASE = "207f28e"


def git(*arguments):
    """Its output, which is empty outside a clone that has the release."""
    command = ["git", "-C", ROOT, *arguments]
    return (
        subprocess.run(command, capture_output=True, encoding="utf-8").stdout if shutil.which("git") else ""
    )


def programs():
    """The examples of each page as it is now and, where they differ, as it was released."""
    released = git("ls-tree", "--name-only", RELEASE, "README.md", "docs/").split()
    texts = {page.name: page.read_text(encoding="utf-8") for page in PAGES}
    texts |= {
        f"released {name}": git("show", f"{RELEASE}:{name}") for name in released if name.endswith(".md")
    }
    names = {}
    for name, text in texts.items():
        names.setdefault(
            "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)), name
        )
    return [pytest.param(code, id=name) for code, name in names.items() if code]


@pytest.mark.parametrize("code", programs())
def test_examples_run(code, tmp_path):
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


def test_every_weight_is_explained():
    first_cells = re.findall(
        r"^\| (`.*?) \|", (ROOT / "docs/weights.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert sorted(re.findall(r"\w+", " ".join(first_cells))) == sorted(WEIGHTS)
