"""The manual's job files load, its Python examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.system.embedding.manual import require
from whenabouts.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EMPTY_ICS = "BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR\n"
OPTIONAL_MODULES = ["celery", "django", "opentelemetry", "sentry_sdk", "sqlalchemy"]
# An example that would run for ever stops once it is idle.
STOP_WHEN_IDLE = """\
import functools, whenabouts
whenabouts.Scheduler.run = functools.partialmethod(whenabouts.Scheduler.run, until_idle=True)
"""


def blocks(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
        )
    ]


@pytest.mark.parametrize("text", blocks("toml"))
def test_a_job_file_in_the_manual_passes_check(text, tmp_path, monkeypatch, capsys):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, "json://127.0.0.1/example")
    for name in re.findall(r'ics = "(.+?)"', text):
        (tmp_path / name).write_text(EMPTY_ICS)
    (tmp_path / "jobs.toml").write_text(text)
    assert main(["check", "-f", str(tmp_path / "jobs.toml")]) == 0, capsys.readouterr().err


@pytest.mark.parametrize("text", blocks("python"))
def test_a_python_example_in_the_manual_runs(text, tmp_path):
    for module in re.findall(rf"(?m)^(?:from|import) ({'|'.join(OPTIONAL_MODULES)})\b", text):
        require(module)
    (tmp_path / "example.py").write_text(STOP_WHEN_IDLE + text)
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_names_a_file_that_exists(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_to_a_section_names_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text())
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links
        if anchor not in anchors(page.parent / target if target else page)
    ]
    assert broken == []


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
