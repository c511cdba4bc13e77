"""Data flows one way, so nothing imports what comes after it."""

import ast

import pytest

from tests.conftest import ROOT

ORDER = [
    *("limits", "errors", "columns", "masks", "extras", "labelling", "data", "files", "points", "config"),
    *("kernels", "boxes", "formats", "video", "detectors", "tracking", "analytics", "evaluation", "settings"),
    *("pipeline", "outputs", "run", "annotation", "watch", "scene", "live", "cli"),
]
FOR_ANY_STAGE = {"tracker.__version__", "tracker.outputs.progress.progress_bar"}  # They know no frames.
FOR_ANY_STAGE |= {"tracker.formats.dataframes", "tracker.formats.display"}  # behind methods of `Tracks`
PARTS = sorted(path.stem for path in ROOT.glob("tracker/[!_.]*") if path.suffix in ("", ".py"))


def imported_by(node):
    """Imports that only type checkers see do not count."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


@pytest.mark.parametrize("part", PARTS)
def test_a_stage_imports_no_later_stage(part):
    allowed = ORDER[: ORDER.index(part) + 1]
    files = [*ROOT.glob(f"tracker/{part}.py"), *ROOT.glob(f"tracker/{part}/**/*.py")]
    later = [
        f"{file.name} imports {name}"
        for file in files
        for name in imported_by(ast.parse(file.read_bytes()))
        if name.startswith("tracker.") and name.split(".")[1] not in allowed and name not in FOR_ANY_STAGE
    ]
    assert later == []
