from datetime import UTC, datetime, timedelta

import pytest


def nothing():
    pass


@pytest.mark.parametrize(("needs", "decision"), [(True, "skip_no_checkin"), (False, "run")])
def test_a_check_out_after_a_missed_check_in_is_judged_as_the_engine_will(fake, needs, decision):
    fake.add("j", session="9h", checkout_needs_checkin=needs, call=nothing)
    checkout = fake.preview("j", count=2)[1].at
    fake.downtime("9h")
    assert fake.explain("j", checkout).decision == decision
    assert not fake.history("j")
    fake.advance("12h")
    (record,) = [r for r in fake.history("j") if r.slot == checkout]
    assert record.reason == (decision if needs else None)


@pytest.mark.parametrize("later", [None, timedelta(minutes=5)])
def test_a_job_that_was_never_applied_counts_as_created_now(cli, folder, later):
    now = datetime.now(UTC)
    # In this zone it is about noon, so 02:00 is well past and midnight is far off.
    zone = f"Etc/GMT{now.hour - 12:+d}"
    (folder / "whenabouts.toml").write_text(
        f'timezone = "{zone}"\n[jobs.b]\ncron = "0 2 * * *"\ncommand = "true"\n'
    )
    at = ["--at", (now + later).isoformat(timespec="seconds")] if later else []
    before = cli("explain", "b", *at, "--json").json
    cli("apply")
    after = cli("explain", "b", *at, "--json").json
    assert before["decision"] == after["decision"] == "skip_early"
    assert before["slot"] == after["slot"] == after["next_run"]


@pytest.mark.parametrize("control", ["pause", "cancel", "remove"])
def test_the_warning_about_a_dropped_check_out_does_not_advise_replay(fake, control):
    fake.add("j", session="9h", call=nothing)
    fake.advance("12h")
    (warning,) = getattr(fake, control)("j").warnings
    assert str(warning).endswith("is dropped; if it is still needed, do it by hand")
