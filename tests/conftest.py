import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of real clips and labelled sets beside the checkout, which is no part of the project."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the `tracker` command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "tracker", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **{"timeout": 300, **options})

    return run
