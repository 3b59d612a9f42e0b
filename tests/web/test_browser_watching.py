"""An operator watches a job that hangs, and stops it. Its scheduler is another process."""

import signal

from playwright.sync_api import expect

from tests.system.processes.site import PRINT_AND_HANG, Site
from tests.waiting import eventually

expect.set_options(timeout=30_000)


def test_a_hung_job_is_watched_and_stopped_and_its_next_slot_runs(
    store_url, tmp_path, browser, serve
):
    command = (
        "test -e ran && exec echo recovered; touch ran; echo connecting; "
        f"while test ! -e go && kill -0 $PPID; do sleep 0.1; done; {PRINT_AND_HANG}"
    )
    followed = tmp_path / "followed.txt"
    with Site(store_url, tmp_path) as site, browser.new_context() as context:
        site.scheduler.add("sync", every="1s", max_runs=2, command=command, cwd=tmp_path)
        process = site.start()
        with followed.open("w") as file:
            follower = site.follow("sync", file)
        dashboard, page = serve(site.scheduler), context.new_page()
        page.goto(f"{dashboard.url}/jobs/sync?token={dashboard.token}")
        running = page.locator("#now")
        expect(running).to_contain_text("connecting")
        expect(running).to_contain_text(str(process.pid))
        eventually(lambda: "connecting\n" in followed.read_text())

        (tmp_path / "go").touch()
        expect(running).to_contain_text("connecting\nstarted")
        eventually(lambda: "started\n" in followed.read_text())

        running.get_by_role("button", name="Stop").first.press("Enter")
        site.completes("sync")
        attempts = [(r.outcome, r.output) for r in site.records("sync") if r.started_at]
        assert attempts == [("interrupted", "connecting\nstarted\n"), ("succeeded", "recovered\n")]
        expect(page.locator("#output")).to_contain_text("recovered")
        eventually(lambda: "recovered\n" in followed.read_text())
        follower.send_signal(signal.SIGINT)
        follower.wait()
        process.stop()

    printed = [line for line in followed.read_text().splitlines() if not line.startswith("--")]
    assert printed[-3:] == ["connecting", "started", "recovered"]
    assert printed.count("connecting") == 1
    assert "Traceback" not in follower.log
