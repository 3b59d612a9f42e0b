"""Choosing whom an absence covers, and undoing a removal."""

import re
from dataclasses import replace
from html import unescape

import pytest

from whenabouts import Scheduler

ADD = {"action": "add", "first": "2099-01-05"}


@pytest.fixture
def scheduler(store_url):
    with Scheduler(store_url, timezone="UTC") as opened:
        for name in ("ping", "report", "a, b"):
            opened.add(name, every="30d", command="true", tags=["night", "db"])
        yield opened


@pytest.fixture
def client(scheduler, serve, connect):
    connected = connect(*serve(scheduler))
    connected.follow_redirects = True
    return connected


def test_jobs_and_tags_can_be_ticked_or_typed(scheduler, client):
    client.post("/absences", data={**ADD, "jobs": ["a, b", "ping, report"], "tags": "night"})
    (added,) = scheduler.absences()
    assert (set(added.jobs), added.tags) == ({"a, b", "ping", "report"}, ("night",))
    assert client.post("/absences", data={**ADD, "jobs": ","}).status_code == 400
    boxes = re.findall(r'name="tags" value="(\w+)"( checked)?', client.get("/absences?tag=db").text)
    assert boxes == [("db", " checked"), ("night", "")]


def test_jobs_beyond_the_list_are_typed(scheduler, client):
    assert "<textarea" not in client.get("/absences").text
    scheduler.add_many({"name": f"j{n}", "every": "30d", "command": "true"} for n in range(60))
    page = client.get("/absences").text
    assert (page.count('"checkbox" name="jobs"'), page.count("<textarea")) == (50, 1)


@pytest.mark.parametrize(("last", "warns"), [("2001-01-09", True), ("2099-01-09", False)])
def test_an_absence_wholly_in_the_past_draws_a_warning(client, last, warns):
    page = client.post("/absences", data={**ADD, "first": "2001-01-05", "last": last})
    assert ("All its days have passed" in page.text) == warns


@pytest.mark.parametrize("covers", [{}, {"tags": "night"}, {"jobs": ["a, b", "ping"]}])
def test_a_removal_sent_twice_can_be_undone(scheduler, client, covers):
    absence = scheduler.add_absence("2099-01-05..2099-01-09", kind="freeze", note='"<', **covers)
    for _ in range(2):
        page = client.post("/absences", data={"action": "remove", "id": absence.id, "form_id": "1"})
    assert scheduler.absences() == []
    row = page.text.partition('class="removed"')[2].partition("</tr>")[0]
    undo = {
        name: unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', row)
    }
    client.post("/absences", data=undo)
    assert [replace(each, id=absence.id) for each in scheduler.absences()] == [absence]
