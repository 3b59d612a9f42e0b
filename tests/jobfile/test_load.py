import re

import pytest

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.load import load_job_file, read_job_file, read_store_setting
from whenabouts.textfiles import MAX_FILE_BYTES

CLEAN = """\
# Отчёты
timezone = "Europe/Berlin"

[jobs.survey]
daily = "09:00..21:00"
times = 5
min_gap = "1h"
not_before = 2027-02-01
command = '''
echo привет
'''
"""
JOB = '[jobs.a]\nevery = "1h"\ncommand = "true"\n'


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "whenabouts.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def lines_of(messages):
    return [int(re.search(r", line (\d+):", str(message))[1]) for message in messages]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_encoding_and_line_ending_make_no_difference(write, encoding, mark, ending):
    [clean] = load_job_file(write(CLEAN)).declarations
    other = write((mark + CLEAN.replace("\n", ending)).encode(encoding))
    assert load_job_file(other).declarations == [clean]


def test_keys_may_differ_in_case_and_use_hyphens(write):
    [clean] = load_job_file(write(CLEAN)).declarations
    other = CLEAN.replace("min_gap", "Min-Gap").replace("jobs", "Jobs").replace("timez", "TimeZ")
    assert load_job_file(write(other)).declarations == [clean]


def test_names_within_kwargs_keep_their_spelling_and_dates_become_text(write):
    path = write('[jobs.a]\nevery = "1h"\ncall = "a:b"\nkwargs = { First-Day = [2027-02-01] }')
    assert load_job_file(path).declarations[0].action == {
        "call": "a:b",
        "kwargs": {"First-Day": ["2027-02-01"]},
        "path": str(path.parent),
    }


def test_the_top_level_gives_store_source_seed_and_defaults(write, monkeypatch):
    monkeypatch.setenv("SEED", "hunter2")
    path = write('store = "data/x.db"\nsource = "ops"\nseed = "${SEED}"\nqueue = "slow"\n' + JOB)
    loaded = load_job_file(path)
    assert (loaded.store, loaded.source) == (str(path.parent / "data/x.db"), "ops")
    assert loaded.defaults.secret == b"hunter2"
    assert loaded.declarations[0].policy == {"queue": "slow"}
    assert "hunter2" not in repr(loaded)


def test_a_file_with_no_jobs_is_sound_and_named_after_itself(write):
    loaded = load_job_file(write(""))
    assert (loaded.source, loaded.store, loaded.declarations) == ("whenabouts.toml", None, [])


def test_every_problem_is_reported_once_at_its_line(write):
    path = write(
        """\
timezone = "IST"
[jobs.first]
command = '''
attempts = 1
[jobs.second]
'''
Attempts = 0  # [jobs.second]
every = "1h"
[jobs."sec.ond"]
session = "9h"
command = [
  "a", # grace = 1
  "]",
]
on_checkout = { env = { A = "}" }, comand = "x" }
grace = 90
[jobs]
third = { every = "1h" }
fourth.command = "true"
fourth.daily = "25:00"
"""
    )
    problems = read_job_file(path).problems
    assert lines_of(problems) == [1, 7, 15, 16, 18, 20]
    assert f'{path}, line 7: job "first": attempts = 0: write' in str(problems[1])
    with pytest.raises(ScheduleError) as caught:
        load_job_file(path)
    assert str(caught.value).splitlines()[1:] == [f"- {problem}" for problem in problems]


def test_a_bad_calendar_is_reported_where_it_is_defined(write):
    path = write(JOB + 'calendar = "office"\n[calendars.office]\nholidays = "Atlantis"')
    assert lines_of(read_job_file(path).problems) == [6]


def test_a_warning_has_its_line(write):
    path = write('notify = "${WHENABOUTS_TEST_UNSET}"\n[jobs.a]\nrandom = "1s..1h"\ncommand = "x"')
    assert lines_of(load_job_file(path).warnings) == [1, 3]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (JOB.replace("jobs", "job"), "[jobs.NAME]"),
        ('[[jobs]]\nname = "a"', "single brackets"),
        (JOB.replace("jobs.", ""), "[jobs.NAME]"),
        (JOB.replace("jobs.a", "jobs.db.backup"), "put the name in quotes"),
        ("attempts = 3\n" + JOB, "move it under"),
        (JOB + 'store = "x.db"', "above the first table"),
        ('stor = "x.db"', "did you mean store"),
        (JOB + 'Every = "2h"', "given twice"),
        (JOB + JOB.replace("jobs.a", 'jobs." a"'), "another job has this name"),
        (JOB + JOB, "only once"),
        ("[jobs.a]\nevery = 5m", "line 2: this is not valid TOML"),
        ("[jobs.a]\nevery = “5m”", "curly quotes"),
        ('[jobs.a]\ncwd = "C:\\dir"', "backslash"),
        ('[jobs.a]\ncommand = "x', "close the quote"),
        ('store = "${WHENABOUTS_TEST_UNSET}"', "WHENABOUTS_TEST_UNSET"),
        ("\n# Отчёты".encode("cp1251"), "line 2: byte 0xCE is not valid UTF-8"),
        (b"\xef\xbb\xbf\r\r# \xce", "line 3: byte 0xCE is not valid UTF-8"),
        ("\n\n#".encode("utf-16") + b"A", "line 3: byte 0x41 is not valid UTF-16"),
        (b"SQLite format 3\0", "not text"),
        pytest.param("a = " + "[" * 100_000, "nested too deep", id="deep lists"),
        pytest.param("a." * 100_000 + "a = 1", "nested too deep", id="deep key"),
        pytest.param("a = " + "9" * 10_000, "too many digits", id="long number"),
    ],
)
def test_a_bad_file_gets_one_problem_with_its_fix(write, content, words):
    [problem] = read_job_file(write(content)).problems
    assert words in str(problem)
    assert "file." not in problem.render("ru")


def test_broken_toml_is_not_quoted(write):
    assert "hunter2" not in str(read_job_file(write("seed = hunter2")).problems[0])


def test_a_file_that_cannot_be_read_is_a_problem(tmp_path):
    huge = tmp_path / "huge.toml"
    with huge.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    paths = [tmp_path / "missing.toml", tmp_path, huge, huge / "below.toml"]
    keys = [problem.key for path in paths for problem in read_job_file(path).problems]
    assert keys == ["file.missing", "file.folder", "file.too_large", "file.unreadable"]


def test_the_store_is_found_despite_bad_jobs(write, monkeypatch):
    monkeypatch.setenv("DATABASE", "postgresql:///jobs")
    assert read_store_setting(write('Store = "${DATABASE}"\n[jobs.a]')) == "postgresql:///jobs"
    assert read_store_setting(write("[jobs.a]")) is None


@pytest.mark.parametrize("content", ["store = ", 'store = "${WHENABOUTS_TEST_UNSET}"'])
def test_an_unusable_store_setting_never_falls_back_to_another_store(write, content):
    with pytest.raises(ScheduleError, match="line 1"):
        read_store_setting(write(content))
