"""The child process of a first compile, with quick programs in the place of the compiler."""

import os
import sys

import pytest

from tests.services import wait_for
from tracker.cli import compiling
from tracker.kernels import cache
from tracker.kernels.engine.step import step
from tracker.kernels.pixels.step import detect


@pytest.fixture
def child(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    return lambda code: monkeypatch.setattr(compiling, "_COMPILE_ENGINE", [sys.executable, "-c", code])


def miss(kernel):
    for notify in cache.on_miss:
        notify(kernel)


def test_the_engine_waits_for_the_child_even_one_that_fails(child, tmp_path):
    child("import time; time.sleep(0.1); open('done', 'w'); raise SystemExit(1)")
    with compiling.compiling_in_parallel():
        miss(detect)
        miss(step)
        assert (tmp_path / "done").exists()
    assert cache.on_miss == []


def test_ctrl_c_leaves_no_child(child, tmp_path):
    child("import os, time; os.mkdir(str(os.getpid())); time.sleep(60)")
    with pytest.raises(KeyboardInterrupt), compiling.compiling_in_parallel():
        miss(detect)
        wait_for(lambda: list(tmp_path.iterdir()))
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(int(next(tmp_path.iterdir()).name), 0)
