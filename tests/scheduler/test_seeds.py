import hmac
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from tests.scheduler.support import MONDAY, at, drawn_minute, fake, moments, ran, upcoming, work

DAYS = ["2027-01-04", "2027-01-05", "2027-01-06"]


def draws(seed):
    return [at(f"{day}T10:00") + drawn_minute(seed, day, 361) for day in DAYS]


def drawn_by(scheduler, name="job", **options):
    scheduler.add(name, call=work, daily="10:00..16:00", **options)
    return moments(scheduler.preview(name, count=3))


@pytest.mark.parametrize("seed", ["vector", "зерно"])
def test_an_own_seed_is_used_as_it_is_so_jobs_that_share_it_move_together(seed):
    scheduler = fake(seed="secret")
    assert drawn_by(scheduler, "a", seed=seed) == draws(seed.encode())
    assert drawn_by(scheduler, "b", seed=seed) == draws(seed.encode())


@pytest.mark.parametrize("name", ["job", "задача"])
def test_other_seeds_come_from_the_secret_and_the_name(name):
    expected = draws(hmac.digest(b"secret", name.encode(), "sha256"))
    assert drawn_by(fake(seed="secret"), name) == expected


def test_a_files_seed_is_the_secret_of_its_jobs(tmp_path):
    file = tmp_path / "jobs.toml"
    file.write_text('seed = "filed"\n[jobs.job]\ndaily = "10:00..16:00"\ncommand = "true"\n')
    scheduler = fake(seed="secret")
    scheduler.apply(file)
    assert moments(scheduler.preview(count=3)) == draws(hmac.digest(b"filed", b"job", "sha256"))


def test_without_a_seed_each_store_makes_a_secret_once(tmp_path):
    first = drawn_by(fake(tmp_path / "a.db"))
    with closing(sqlite3.connect(tmp_path / "a.db")) as store:
        query = "SELECT value FROM whenabouts_settings WHERE name = 'secret'"
        (secret,) = store.execute(query).fetchone()
    assert first == draws(hmac.digest(bytes.fromhex(secret), b"job", "sha256"))
    assert drawn_by(fake(tmp_path / "a.db"), if_exists="replace") == first
    assert drawn_by(fake(tmp_path / "b.db")) != first


def test_a_seeded_random_job_draws_from_the_seed_and_the_slots_number():
    expected = [at(MONDAY)]
    for number in (1, 2, 3):
        digest = hmac.digest(b"vector", f"random:{number}".encode(), "sha256")
        unit = (int.from_bytes(digest[:8], "big") >> 11) / 2**53
        expected.append(expected[-1] + timedelta(seconds=3600 + int(7200 * unit)))
    scheduler = fake()
    scheduler.add("job", call=work, random="1h..3h", max_runs=3, seed="vector")
    assert ran(scheduler.advance("1d")) == expected[1:]


def test_an_unseeded_random_job_draws_afresh():
    scheduler = fake()
    jobs = [scheduler.add("job", call=work, random="1h..300d", if_exists="replace") for _ in DAYS]
    assert len({job.next_run for job in jobs}) > 1


def test_the_draws_of_a_seed_never_change():
    def first_three(**options):
        return [f"{s.at:%d %H:%M:%S}" for s in upcoming(MONDAY, 3, seed="vector", **options)]

    assert first_three(daily="10:00..16:00") == ["04 11:50:00", "05 10:14:00", "06 14:40:00"]
    assert first_three(random="1h..3h") == ["04 01:39:30", "04 04:23:41", "04 05:32:17"]


def test_a_seed_is_never_shown():
    scheduler = fake(seed="hunter2")
    job = scheduler.add("job", call=work, daily="10:00..16:00", seed="hunter2")
    shown = repr([job, scheduler.preview(), scheduler.advance("1d")])
    assert "hunter2" not in shown
    assert b"hunter2".hex() not in shown
