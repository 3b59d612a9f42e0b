import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def outside(**variables):
    """An environment that leads neither to the checkout nor to the user's own store."""
    ours = ("PYTHON", "WHENABOUTS_", "VIRTUAL_ENV", "LC_", "GIT_DIR", "GIT_INDEX", "GIT_WORK")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"LANG": "C.UTF-8", "WHENABOUTS_TIMEZONE": "UTC"} | variables


def attempt(*words, cwd):
    return subprocess.run(words, cwd=cwd, env=outside(), capture_output=True, encoding="utf-8")


def succeed(*words, cwd):
    done = attempt(*words, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@dataclass
class Installation:
    folder: Path

    @property
    def program(self):
        return self.folder / "bin" / "whenabouts"

    @property
    def python(self):
        return self.folder / "bin" / "python"


def install(requirement, folder):
    """With this environment's pip, which saves putting one in each new environment."""
    made = Installation(folder)
    succeed(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", made.python, "install", "--no-compile"]
    succeed(*pip, "-c", ROOT / "constraints.txt", requirement, cwd=folder)
    return made


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The tracked files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in succeed("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        succeed(*git, *words, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--wheel", "--outdir", folder, repository, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("from-wheel"))


@pytest.fixture(scope="session")
def from_git(repository, tmp_path_factory):
    return install(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("from-git"))
