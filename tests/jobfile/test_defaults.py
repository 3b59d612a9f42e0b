import pytest

from whenabouts.jobfile.load import load_job_file, read_job_file


def write(tmp_path, text):
    path = tmp_path / "jobs.toml"
    path.write_text(text)
    return path


def test_a_default_reaches_only_the_jobs_that_it_goes_with(tmp_path):
    text = """
    [defaults]
    timezone = "Asia/Tokyo"
    attempts = 4
    jitter = "9s"
    times = 2
    shell = "/bin/bash"
    env = { A = "1", B = "2" }
    headers = { Accept = "a", From = "b" }
    [jobs]
    line = { every = "1h", command = "x", env = { B = "3" }, attempts = 2 }
    words = { daily = "09:00", command = ["x"] }
    web = { daily = "09:00..12:00", http = "http://localhost/", headers = { accept = "c" } }
    """
    line, words, web = load_job_file(write(tmp_path, text)).declarations
    assert (line.action["env"], line.action["shell"]) == ({"A": "1", "B": "3"}, "/bin/bash")
    assert [job.policy["attempts"] for job in (line, words, web)] == [2, 4, 4]
    assert ["jitter" in job.schedule for job in (line, words, web)] == [True, False, False]
    assert [job.schedule.get("times") for job in (line, words, web)] == [None, None, 2]
    assert "shell" not in words.action
    assert web.action == {"http": "http://localhost/", "headers": {"From": "b", "accept": "c"}}
    assert web.schedule["timezone"] == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('cron = "@daily"', "cannot be a default"),
        ('command = "x"', "cannot be a default"),
        ('seed = "x"', "cannot be a default"),
        ('queue = "b"', "top level sets this too"),
        ('Timeout = "soon"', "soon"),
        ("atempts = 2", "attempts"),
    ],
)
def test_a_bad_default_is_reported_once_at_its_line(tmp_path, line, words):
    text = f'queue = "a"\n[defaults]\n{line}\n[jobs.a]\nevery = "1h"\ncommand = "x"'
    (error,) = read_job_file(write(tmp_path, text)).errors
    assert "line 3" in str(error)
    assert words in str(error)
