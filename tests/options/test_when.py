import json
import random
import re
from datetime import UTC, datetime
from itertools import islice

import pytest

from whenabouts import Schedule, ScheduleError
from whenabouts.options.parse.when import FORMS, read_when
from whenabouts.testing import FakeScheduler

READINGS = {
    "now": {"once": "now"},
    "in 20 minutes": {"once": "in 20m"},
    "in an hour": {"once": "in 1h"},
    "Tomorrow at 9.": {"once": "tomorrow 09:00"},
    "this Fri at 2 p.m.": {"once": "friday 14:00"},
    "2027-03-01 at 9": {"once": "2027-03-01T09:00"},
    "every 15 minutes": {"every": "15m"},
    "every second": {"every": "1s"},
    "every 1 hour and 30 minutes": {"every": "90m"},
    "every 2h..3d": {"random": "2h..3d"},
    "every 2h-3d": {"random": "2h..3d"},
    "at random every 2 hours to 3 days": {"random": "2h..3d"},
    "every 2 to 3 hours between 9 and 17": {"random": "2h..3h", "between": "09:00..17:00"},
    "  EVERY\u00a0day  at 5\n": {"daily": "05:00"},
    "every day at 9 and 14:30": {"daily": "09:00, 14:30"},
    "every day at 8-9, and 17..18": {"daily": "08:00..09:00, 17:00..18:00"},
    "every day between 9 and 11": {"daily": "09:00..11:00"},
    "every day between 22 and 6": {"daily": "22:00..06:00"},
    "every day between noon and midnight": {"daily": "12:00..24:00"},
    "5 times a day between 9am and 9pm": {"daily": "09:00..21:00", "times": 5},
    "every weekday at about 9": {"on_days": "weekdays", "daily": "08:45..09:15"},
    "every other Tuesday at 6pm": {"on_days": "every 2 weeks on Tue", "daily": "18:00"},
    "every 3 days at 9": {"on_days": "every 3 days", "daily": "09:00"},
    "every second Tuesday of the month at 9": {
        "on_days": "2nd Tuesday of the month",
        "daily": "09:00",
    },
    "FREQ=MONTHLY;BYDAY=-1FR at 9": {"on_days": "FREQ=MONTHLY;BYDAY=-1FR", "daily": "09:00"},
    "3 times a week between 10 and 16": {"on_days": "3 random days a week", "daily": "10..16"},
    "0 9 * * MON": {"cron": "0 9 * * MON"},
}


def refusal_of(**options):
    with pytest.raises(ScheduleError) as caught:
        Schedule(timezone="UTC", **options)
    return caught.value


@pytest.mark.parametrize("phrase", READINGS)
def test_a_phrase_is_the_schedule_that_its_options_give(phrase):
    schedule = Schedule(when=phrase, timezone="UTC")
    assert schedule == Schedule(**READINGS[phrase], timezone="UTC")
    assert Schedule(**json.loads(json.dumps(schedule.options))) == schedule


def test_every_other_friday_keeps_its_hour_through_the_clock_change():
    schedule = Schedule(
        when="every other Friday at 6pm", not_before="2027-03-13", timezone="Europe/Berlin"
    )
    slots = islice(schedule.upcoming(datetime(2027, 3, 1, tzinfo=UTC)), 2)
    assert [f"{slot.at:%m-%d %H}" for slot in slots] == ["03-19 17", "04-02 16"]


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("every second Tuesday at 9", ["every 2 weeks on Tuesday", "second Tuesday of the month"]),
        ("biweekly", ["every 2 weeks", "Mon, Thu"]),
        ("next Friday", ["the coming Friday", "a week later"]),
        ("between 9 and 5", ["09:00 and 17:00", "09:00 and 05:00"]),
        ("every day between 1 and 5pm", ["13:00 and 17:00", "01:00 and 17:00"]),
        ("Friday at 9", ["every Friday", "this Friday"]),
        ("between 9 and 17", ["every day between 09:00 and 17:00"]),
        ("every Monday", ['"every Monday at 9"']),
        ("every day", ['"every day at 9"']),
        ("every 3 days", ['"every 3 days at 9"']),
        ("3 times a day", ["3 times a day between"]),
        ("every day at 9 except Sundays", ['word "except"', '"every day at 9"']),
        ("every Mondy at 9", ['word "Mondy"']),
        ("every 15 minutes on weekdays", ['word "on"', '"every 15 minutes"']),
        ("every 3M", ["minutes or months"]),
        ("every day at", ["ends too soon"]),
        ("every day at 9" + " " * 487, ["500 characters"]),
    ],
)
def test_a_refusal_says_what_to_write(phrase, said):
    text = str(refusal_of(when=phrase))
    assert [part for part in said if part not in text] == []


@pytest.mark.parametrize("form", FORMS)
def test_each_suggested_form_works(form):
    assert next(Schedule(when=form, timezone="UTC").upcoming(datetime(2027, 1, 1, tzinfo=UTC)))


@pytest.mark.parametrize("other", [{"cron": "0 9 * * *"}, {"times": 3}, {"on_days": "Mon"}])
def test_an_option_that_the_phrase_already_says_is_refused(other):
    error = refusal_of(when="twice a day between 9 and 17", **other)
    assert error.reason.key == "when.said_twice"


def test_a_fault_in_what_the_phrase_stands_for_names_the_phrase():
    text = str(refusal_of(when="0 99 * * *"))
    assert text.startswith('when = "0 99 * * *": read as cron = ')


def test_a_job_file_gives_a_phrase_the_defaults_that_go_with_it(tmp_path):
    file = tmp_path / "jobs.toml"
    file.write_text(
        '[defaults]\njitter = "5s"\ntimes = 3\n'
        '[jobs.a]\nwhen = "every hour"\ncommand = "true"\n'
        '[jobs.b]\nwhen = "twice a day between 9 and 17"\ncommand = "true"\n'
        '[jobs.c]\nwhen = "every day between 9 and 17"\ncommand = "true"\n'
    )
    fake = FakeScheduler(timezone="UTC")
    fake.apply(file)
    taken = [(job.options.get("jitter"), job.options.get("times")) for job in fake.jobs()]
    assert taken == [("5s", None), (None, 2), (None, 3)]


def test_a_phrase_cannot_be_a_default(tmp_path):
    file = tmp_path / "jobs.toml"
    file.write_text('[defaults]\nwhen = "every hour"\n[jobs.a]\nevery = "1h"\ncommand = "true"\n')
    with pytest.raises(ScheduleError, match="when"):
        FakeScheduler(timezone="UTC").apply(file)


def test_a_mangled_phrase_is_a_schedule_or_a_refusal_in_both_languages():
    rng = random.Random(1)
    phrases = [*READINGS, *FORMS]
    words = [word for phrase in phrases for word in phrase.split()]
    words += [
        *"~,.-{}²٣İ\0",
        "..",
        "0",
        "24",
        "9" * 30,
        "1.5",
        "next",
        "twice",
        "-5m",
        "",
        "9999-1-1",
    ]
    understood = 0
    for _ in range(4000):
        parts = rng.choice(phrases).split()
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(parts))
            parts[at : at + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 1))
        try:
            schedule = Schedule(when=" ".join(parts), timezone="UTC")
        except ScheduleError as error:
            for language in ("en", "ru"):
                assert not re.search(r"\b(when|option|days)\.\w+ ", error.reason.render(language))
        else:
            understood += 1
            assert Schedule(**schedule.options) == schedule
    assert 200 < understood < 2000


@pytest.mark.parametrize("phrase", [phrase for phrase in READINGS if "*" not in phrase])
def test_no_word_is_passed_over(phrase):
    words = phrase.split()
    for at in range(len(words) + 1):
        with pytest.raises(ScheduleError):
            read_when(" ".join([*words[:at], "never", *words[at:]]))
