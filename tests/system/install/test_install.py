import json
import zipfile

import pytest

from tests.system.install.conftest import attempt, succeed

pytestmark = pytest.mark.install

JOBS = """\
[jobs.greet]
daily = "09:00..17:00"
timezone = "Europe/Berlin"
calendar = "DE-BY"
command = "echo hello > greeting.txt"
"""
EMPTY_CALENDAR = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n"
PLAIN_JOB = '[jobs.a]\nevery = "1h"\ncommand = "true"\n'


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_an_installed_copy_previews_runs_and_records_a_job(installed, tmp_path):
    def whenabouts(*words):
        return succeed(installed.program, *words, cwd=tmp_path)

    where = "import whenabouts; print(whenabouts.__file__)"
    assert succeed(installed.python, "-c", where, cwd=tmp_path).startswith(str(installed.folder))
    (tmp_path / "whenabouts.toml").write_text(JOBS)
    whenabouts("apply")
    assert len(json.loads(whenabouts("preview", "greet", "--count", "3", "--json"))) == 3
    whenabouts("trigger", "greet")
    whenabouts("run", "--until-idle")
    assert (tmp_path / "greeting.txt").read_text() == "hello\n"
    history = json.loads(whenabouts("history", "greet", "--json"))
    assert [record["outcome"] for record in history if record["manual"]] == ["succeeded"]


@pytest.mark.parametrize(("language", "word"), [("en", "Usage:"), ("ru", "Использование:")])
def test_an_installed_copy_speaks_both_languages(installed, tmp_path, language, word):
    assert succeed(installed.program, "--help", "--lang", language, cwd=tmp_path).startswith(word)


def test_the_wheel_holds_every_file_of_the_package(wheel, repository):
    source = repository / "src"
    expected = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == expected
    data = ["web/templates/base.html", "web/static/app.css", "messages/ru/cli.toml", "py.typed"]
    assert {f"whenabouts/{name}" for name in data} <= shipped


@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize(
    ("extra", "options", "words"),
    [
        ("web", "", ["run", "--until-idle", "--web", "0"]),
        ("web", "", ["web", "0"]),
        ("postgres", "", ["list", "--store", "postgresql:///jobs"]),
        ("ics", 'calendar = { ics = "off.ics" }', ["check"]),
        ("notify", 'notify = "json://localhost/"', ["check"]),
    ],
)
def test_a_missing_extra_says_how_to_install_it(
    from_wheel, tmp_path, extra, options, words, language
):
    (tmp_path / "whenabouts.toml").write_text(PLAIN_JOB + options)
    (tmp_path / "off.ics").write_text(EMPTY_CALENDAR)
    if words[0] == "web":
        succeed(from_wheel.program, "apply", cwd=tmp_path)
    done = attempt(from_wheel.program, *words, "--lang", language, cwd=tmp_path)
    assert f"pip install '.[{extra}]'" in done.stderr
    assert "Traceback" not in done.stdout + done.stderr
