import pytest

from whenabouts.testing import FakeScheduler


@pytest.fixture
def api(store_url, serve, connect):
    with FakeScheduler(store_url, now="2027-01-04T00:00Z", timezone="UTC") as scheduler:
        for name, tag in (("a", "<c>/1"), ("b", "<c>/1"), ("c", "other")):
            scheduler.add(name, every="1h", call=lambda: None, tags=tag)
        scheduler.advance("1h")
        yield connect(*serve(scheduler))


def test_a_tag_is_read_and_changed(api):
    assert [job["name"] for job in api.get("/api/jobs?tag=<c>/1").json()] == ["a", "b"]
    assert [record["job"] for record in api.get("/api/history?tag=other").json()] == ["c"]
    for change in ("pause?until=1h", "pause", "resume", "cancel", "remove?purge"):
        assert api.post(f"/api/tags/%3Cc%3E%2F1/{change}").json() == {"changed": 2}
    assert api.delete("/api/jobs/c?purge").status_code == 200
    assert api.get("/api/history").json() == []


def test_an_unclear_request_is_refused(api):
    assert api.get("/api/jobs?tag=").status_code == 400
    assert api.get("/api/history?tag=other&job=a").status_code == 400
    assert api.post("/api/tags/other/jobs").status_code == 404
    assert api.post("/api/tags/other/pause?purge").status_code == 400
    assert api.post("/api/absences", json={"first": "2027-02-01", "tags": []}).status_code == 400


def test_the_page_names_the_tag_of_an_absence(api):
    added = api.post("/api/absences", json={"first": "2027-02-01", "tags": ["<c>/1"]}).json()
    assert (added["jobs"], added["tags"]) == ([], ["<c>/1"])
    assert "<td>tag &lt;c&gt;/1</td>" in api.get("/absences").text
