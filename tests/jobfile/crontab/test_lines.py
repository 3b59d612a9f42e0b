import tomllib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.jobfile.crontab.support import ANN, CASES, convert
from whenabouts.errors import ScheduleError
from whenabouts.jobfile.crontab.convert import import_crontab
from whenabouts.jobfile.load import load_job_file
from whenabouts.jobfile.toml import toml_comment, toml_key, toml_value
from whenabouts.textfiles import decode


@pytest.mark.parametrize(
    ("written", "command", "stdin"),
    [
        (r"date +\%F", "date +%F", None),
        ("cat%", "cat", None),
        ("cat%a", "cat", "a\n"),
        ("cat%%", "cat", "\n"),
        ("echo '5%'", "echo '5%'", None),
        ("cat -n%it's (late", "cat -n", "it's (late\n"),
        (r"cat%5\% \n%b", "cat", "5% \\n\nb\n"),
        (r"echo \\%a", r"echo \\", "a\n"),
        (r"cat%a\\%b", "cat", "a\\%b\n"),
        ("A=1 run # it  ", "A=1 run # it", None),
    ],
)
def test_a_bare_percent_starts_the_input(written, command, stdin):
    (job,) = convert(f"* * * * * {written}")[0].values()
    assert (job["command"], job.get("stdin")) == (command, stdin)


@pytest.mark.parametrize(
    ("line", "value"),
    [("A = b c ", "b c"), ("A=' b '", " b "), ("A=", ""), ("A=$B # c", "$B # c"), ('"A"=b=', "b=")],
)
def test_a_variable_holds_for_the_lines_below_it(line, value):
    jobs, warnings = convert(f"@daily one\n{line}\n@daily two")
    usual = {
        "SHELL": "/bin/sh",
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin",
        "HOME": "/home/ann",
        "LOGNAME": "ann",
    }
    assert (jobs["one"]["env"], jobs["two"]["env"], warnings) == (usual, usual | {"A": value}, [])


def test_home_moves_the_folder_and_only_cron_tz_moves_the_time():
    jobs, _ = convert("TZ=Asia/Tokyo\nHOME=/srv\n@daily a\nCRON_TZ=europe/berlin\n@daily b")
    assert (jobs["a"]["cwd"], jobs["a"]["env"]["TZ"]) == ("/srv", "Asia/Tokyo")
    assert [job.get("timezone") for job in jobs.values()] == [None, "Europe/Berlin"]


@pytest.mark.parametrize(
    ("line", "system", "words"),
    [
        ("@reboot up", False, "@reboot"),
        ("61 * * * * up", False, "61"),
        ("export A=1", False, "neither"),
        ("* * * * *", False, "no command"),
        ("0 0 12 * * MON 2031 up", False, "more than five"),
        ("0 0 12 * * ? up", False, "more than five"),
        ('A="b', False, "quote"),
        ("LOGNAME=bob", False, "LOGNAME"),
        ("MAILTO=ann", False, "no mail"),
        ("RANDOM_DELAY=5", False, "jitter"),
        ("@daily root up", False, "add --system"),
        ("@daily root up", True, "belongs to root"),
        ("@daily /bin/up now", True, "drop --system"),
        ("@daily cd /srv && up", True, "drop --system"),
    ],
)
def test_a_line_that_is_not_carried_over_is_a_comment_and_a_warning(line, system, words):
    imported = import_crontab(f"# first\n{line}\n", "tab", ANN, system)
    assert tomllib.loads(imported.text) == {}
    assert "# first\n" in imported.text
    assert f"#   {line}\n" in imported.text
    assert str(imported.warnings[0]).startswith("tab, line 2: ")
    assert words in str(imported.warnings[0])


@pytest.mark.parametrize("setting", ["CRON_TZ=IST", "HOME=~/x", "SHELL="])
def test_a_job_under_an_unusable_setting_is_left_out(setting):
    jobs, warnings = convert(f"{setting}\n@daily up")
    assert jobs == {}
    assert f"line 2: not imported: {setting.partition('=')[0]}" in warnings[-2]


@pytest.mark.parametrize(
    "line", ["-1 * * * * ann up", "@daily ann -n up", "@daily ann -q up", "0 22-2 * * * ann up"]
)
def test_a_job_that_differs_from_cron_is_imported_with_a_warning(line):
    jobs, warnings = convert(line, system=True)
    assert (jobs["up"]["command"], len(warnings)) == ("up", 1)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cd /srv && nice -n 5 /usr/bin/python3 bin/Send_Mail.py", "send-mail"),
        ("test -x /usr/sbin/anacron || { cd / && run-parts /etc/cron.daily; }", "run-parts"),
        ("curl -u ann:secret https://example.org/token", "curl"),
        ("./отчёт.sh", "отчёт"),
        (":", "job"),
        ("if test -x /opt/rotate; then /opt/rotate; fi", "rotate"),
        ("python3 -c 'import time; time.sleep(9)' && certs -q", "certs"),
        ("cd /shop && ./manage.py clear_sessions", "clear-sessions"),
        ("php artisan queue:prune", "queue-prune"),
    ],
)
def test_a_job_is_named_after_its_program(command, name):
    assert list(convert(f"@daily {command}")[0]) == [name]


def test_names_are_unique_and_do_not_depend_on_order():
    lines = ["1 * * * * up", "2 * * * * up", "@daily up", "@daily up", "@daily up daily"]
    jobs = convert("\n".join(lines[:4]))[0]
    assert jobs == convert("\n".join(reversed(lines[:4])))[0]
    assert len(convert("\n".join(lines))[0]) == 5


def test_a_crontab_that_would_make_too_large_a_file_is_refused():
    with pytest.raises(ScheduleError, match="32 MiB"):
        convert(f"@daily first\nA={'a' * 2**20}\n" + "@daily up\n" * 1000)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text())
@example("\x7f\x1b\u202e\U000e0001'\"\\")
def test_any_text_reads_back_the_same(text):
    written = f"{toml_comment(text)}\n{toml_key(text)} = {toml_value(text)}"
    assert tomllib.loads(written) == {text: text}
    assert written.replace("\n", "").replace("\t", "").isprintable()


STARTS = ["", "#", "* * * * * ", "@daily ", "-0~9 1 * * ", "A=", "HOME=/", "SHELL=/", "CRON_TZ="]
PIECES = st.sampled_from([*CASES.read_text().split(), *" \t%\\\"'=\x1b\x85", "ann ", "-n "])
LINES = st.tuples(st.sampled_from(STARTS), st.lists(PIECES | st.text(max_size=3), max_size=6))
CRONTABS = st.lists(LINES.map(lambda line: line[0] + "".join(line[1])), max_size=6).map("\n".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(CRONTABS.map(str.encode) | st.binary(max_size=30), st.booleans())
@example(b"@daily echo ," + b"a." * 300, False)
@example(b'" "=1\n\x1b=2\n@daily up', False)
def test_any_input_gives_a_loadable_file_or_a_refusal(tmp_path_factory, data, system):
    try:
        imported = import_crontab(decode(data, "tab"), "tab", ANN, system)
    except ScheduleError:
        return
    path = tmp_path_factory.getbasetemp() / "imported.toml"
    path.write_text(imported.text, encoding="utf-8")
    assert len(load_job_file(path).declarations) == imported.text.count("\n[jobs.")


@pytest.mark.parametrize(
    "command", ["cp a a.$(date +%s)", "cp a `date +%d`", 'echo "it\'s 9% full"']
)
def test_a_command_that_could_not_run_when_cut_is_kept_whole(command):
    jobs, (warning,) = convert(f"@daily {command}")
    assert [(job["command"], job.get("stdin")) for job in jobs.values()] == [(command, None)]
    assert "kept whole" in warning


def test_a_date_format_that_cron_cuts_draws_a_warning():
    jobs, (warning,) = convert("@daily date +%s")
    assert jobs["date"]["command"] == "date +"
    assert "date format" in warning


def test_seven_fields_with_any_year_keep_their_seconds():
    jobs, warnings = convert("*/20 5 9 * * mon-fri * poll")
    assert (jobs["poll"]["cron"], jobs["poll"]["command"]) == ("*/20 5 9 * * mon-fri", "poll")
    assert warnings == []


def test_jobs_of_one_program_are_told_apart_by_their_times():
    jobs, _ = convert("7 * * * * up\n0 3 * * 1 up\n0 6 * * * up\n30 18 * * * up")
    assert list(jobs) == ["up-hourly", "up-weekly", "up-at-0600", "up-at-1830"]


def test_shared_options_are_written_once_and_a_comment_describes_its_job():
    crontab = "# m h dom\n@daily a\nB=1\n#\u00a0Sends the\u00a0post\n@daily b\n#@daily x\n@daily c"
    text = import_crontab(crontab, "tab", ANN).text
    jobs = tomllib.loads(text)["jobs"]
    assert jobs["a"] == {"cron": "@daily", "command": "a"}
    assert (jobs["b"]["description"], jobs["b"]["env"]) == ("Sends the post", {"B": "1"})
    assert "description" not in jobs["c"]
    assert [text.count(words) for words in ("Sends the", "59s", "#@daily x")] == [1, 1, 1]
