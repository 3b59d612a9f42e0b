from tests.engine.support import broken, fake, idle


def test_the_api_steers_a_job_and_the_pages_show_it(serve, connect):
    s = fake()
    s.add("job", every="1h", call=idle)
    s.add("failing", every="1h", pause_after=1, call=broken)
    api = connect(*serve(s))
    assert api.post("/api/jobs/job/pause?until=soon").status_code == 400
    assert api.post("/api/jobs/job/stop?key=x").status_code == 400
    assert api.post("/api/jobs/job/pause?until=90m").json()["next_run"] == "2027-01-04T02:00:00Z"
    assert api.post("/api/jobs/job/skip").json()["next_run"] == "2027-01-04T03:00:00Z"
    s.trigger("job")
    assert api.post("/api/jobs/job/stop").json()["warnings"] == []
    for length in ("70m", "2h"):
        s.advance(length)
        for page in ("/", "/timeline", "/jobs/job", "/jobs/failing"):
            assert api.get(page).status_code == 200
    reasons = [record.reason for record in s.history("job")]
    assert reasons == [None, "skip_by_hand", "skip_paused", "skip_cancelled"]


def test_the_page_of_a_manual_job_offers_no_resume(serve, connect):
    s = fake()
    s.add("manual", manual=True, call=idle)
    s.add("paused", every="1h", call=idle)
    s.pause("paused")
    api = connect(*serve(s))
    assert 'value="resume"' in api.get("/jobs/paused").text
    assert 'value="resume"' not in api.get("/jobs/manual").text
