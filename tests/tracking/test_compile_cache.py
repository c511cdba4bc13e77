"""The compile cache, on a copy of the package with a tiny kernel of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tracker

PROBE = """
from tracker.kernels.compiler import kernel
from tracker.kernels.geometry.overlap import area

@kernel
def probe(side):
    return area((0.0, 0.0, side, side))
"""

EIGHT_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from numba.core import event
from tracker import Tracker

def work(dtype):
    tracker = Tracker()
    for count in (1, 0, 300, 3):
        rows = (np.arange(count)[:, None] * 6 + [0, 0, 4, 4]).astype(dtype)
        for laid_out in (rows, np.asfortranarray(rows), rows[::-1], np.broadcast_to(rows, rows.shape)):
            tracks = tracker.update(laid_out, camera_motion=np.eye(2, 3) if count == 3 else None)
        tracker.predict(), tracker.lost
    return len(tracks)

Tracker()
with event.install_recorder("numba:compile") as compiles, ThreadPoolExecutor(8) as pool:
    print(*pool.map(work, ["f8", "f4", "f2", "i8", "i4", "i2", "u2", ">f8"]), len(compiles.buffer))
"""

pytestmark = pytest.mark.skipif("NUMBA_DISABLE_JIT" in os.environ, reason="nothing is compiled")


@pytest.fixture
def install(tmp_path):
    shutil.copytree(
        Path(tracker.__file__).parent, tmp_path / "tracker", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "tracker/kernels/probe.py").write_text(PROBE)
    return tmp_path


def run(code, folder, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_cache_survives_a_restart_and_notices_an_edit_to_a_callee(install):
    code = "from tracker.kernels.probe import probe; print(probe(3.0))"
    result, notice = run(code, install)
    assert result == "9.0" and "Compiling" in notice
    assert run(code, install) == ("9.0", "")
    with (install / "tracker/kernels/geometry/overlap.py").open("a") as file:
        file.write("\n@inlined\ndef area(box):\n    return 7.0\n")
    assert run(code, install)[0] == "7.0"


def test_a_damaged_cache_is_compiled_again(install):
    code = "from tracker.kernels.probe import probe; print(probe(3.0))"
    run(code, install)
    (cached,) = install.glob("**/probe*.nbc")
    cached.write_bytes(cached.read_bytes()[:-100])
    result, notice = run(code, install)
    assert result == "9.0" and "Compiling" in notice


def test_kernels_import_nothing_that_the_cache_would_miss():
    source = "".join(file.read_text() for file in Path(tracker.__file__).parent.glob("kernels/**/*.py"))
    imports = re.findall(r"^( *(?:from|import)) (tracker\S*)", source, re.MULTILINE)
    root = Path(tracker.__file__).parent.parent
    assert {how for how, _ in imports} == {"from"}
    assert all((root / f"{module.replace('.', '/')}.py").is_file() for _, module in imports)


def test_only_the_compiler_imports_numba():
    files = Path(tracker.__file__).parent.rglob("*.py")
    users = [file.name for file in files if re.search(r"(from|import) (numba|llvmlite)", file.read_text())]
    assert sorted(users) == ["cache.py", "compiler.py", "lanes.py", "passes.py", "pinning.py"]


def test_eight_threads_work_with_no_writable_folder_and_compile_nothing_midway(install):
    for package in list(install.glob("tracker/kernels/**/__init__.py")):
        package.with_name("__pycache__").touch()  # A file in its place stops root too.
    result, notice = run(EIGHT_THREADS, install, HOME=str(install / "tracker/py.typed"))
    assert result == "3 3 3 3 3 3 3 3 0"
    assert "NUMBA_CACHE_DIR" in notice
