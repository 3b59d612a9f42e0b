import os
import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "36b3e80"
"""The last release that wrote format 1."""
ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def release_source(tmp_path_factory):
    try:
        archive = subprocess.run(
            ["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        reason = f"These tests need git, and a checkout whose history has commit {RELEASE}."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder / "src"


@pytest.fixture
def start(release_source, tmp_path):
    """Starts Python on the current code, or on the release. Its errors join its output."""
    started = []

    def start(*arguments, release=False):
        source = release_source if release else ROOT / "src"
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{ROOT}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()
