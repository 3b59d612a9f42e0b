"""A form that is sent twice acts once."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from whenabouts import Scheduler

ADD = {"action": "add", "first": "2099-01-05"}


@pytest.fixture
def scheduler(tmp_path):
    with Scheduler(tmp_path / "jobs.db", timezone="UTC") as opened:
        yield opened


@pytest.fixture
def client(scheduler, serve, connect):
    return connect(*serve(scheduler))


def form_id(client):
    return re.findall(r'name="form_id" value="(.+?)"', client.get("/absences").text)[-1]


def test_copies_that_arrive_together_act_once_and_get_the_same_answer(client, scheduler):
    form = {**ADD, "form_id": form_id(client)}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: client.post("/absences", data=form), range(4)))
    assert len(scheduler.absences()) == 1
    assert len({(each.status_code, each.headers["set-cookie"]) for each in answers}) == 1

    client.post("/absences", data={**form, "first": "2099-02-05"})
    client.post("/absences", data={**form, "form_id": form_id(client)})
    assert len(scheduler.absences()) == 3


def test_a_refused_form_can_be_sent_again(client, scheduler):
    form = {**ADD, "jobs": "report", "form_id": form_id(client)}
    assert client.post("/absences", data=form).status_code == 400
    scheduler.add("report", every="30d", command="true")
    assert client.post("/absences", data=form).status_code == 303
