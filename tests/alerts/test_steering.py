from tests.engine.support import broken, fake, scripted


def test_a_stopped_run_alerts_nobody(receiver):
    with fake() as s:
        s.add("job", every="1h", call=scripted(s, lambda: s.stop_run("job")), notify=receiver.url)
        assert [record.reason for record in s.advance("1h")] == ["stopped"]
        assert [check.status for check in s.doctor() if check.check == "jobs"] == ["ok"]
    assert receiver.got == []


def test_the_pause_of_a_failing_job_is_told_at_once_and_only_once(receiver, caplog):
    with fake() as s:
        reports = []
        s.on_report(reports.append)
        s.add("job", every="1s", pause_after=3, call=broken, notify=receiver.url)
        s.advance("3s")
        assert sorted(receiver.titles) == ["job failed", "job was paused by the scheduler"]
        assert [record.outcome for record in reports] == ["failed"] * 3
        s.advance("1m")
    (told,) = (each["message"] for each in receiver.got if "paused" in each["title"])
    assert "broken" in told
    assert "failed slots in a row: 3" in told
    assert caplog.text.count("pause_after paused the job") == 1
