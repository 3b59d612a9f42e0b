import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    """Make a copy of an example the current folder, so that it writes nothing in the project."""

    def copy(name):
        leftovers = shutil.ignore_patterns("*.db*", "*.log", "__pycache__", "dumps", "offsite")
        folder = shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=leftovers)
        monkeypatch.chdir(folder)
        monkeypatch.delenv("WHENABOUTS_STORE", raising=False)
        return folder

    return copy


@pytest.fixture
def python():
    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
