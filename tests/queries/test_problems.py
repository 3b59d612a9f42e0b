from whenabouts.messages import Message
from whenabouts.scheduler.facade import Facade


def in_both(scheduler):
    """The overview's problems, after checking that `doctor` says the same."""
    listed = Facade(scheduler).overview(None, "", 1, 1).attention.problems
    checks = [check for check in scheduler.doctor() if check.status != "ok"]
    assert len(listed) == len(checks)
    for problem, check in zip(listed, checks, strict=True):
        assert check.message.endswith(problem.message.render())
    return [(problem.job, problem.message.key) for problem in listed]


def test_a_failed_last_run_is_a_problem_until_one_succeeds_or_the_job_is_ended(fake):
    for name in ("cancelled", "mended", "removed"):
        fake.add(name, command="false", every="30d")
    fake.advance("45d")
    fake.cancel("cancelled")
    fake.remove("removed")
    assert in_both(fake) == [("mended", "doctor.last_run_failed")]
    fake.add("mended", command="true", every="30d")
    fake.advance("30d")
    assert in_both(fake) == []


def test_what_a_live_process_publishes_is_a_problem(fake):
    fake.advance("1s")
    fake._engine.lease.troubles = (Message("doctor.overdue"),)
    fake.advance("1s")
    assert in_both(fake) == [(None, "doctor.trouble")]
    assert Facade(fake).overview(None, "", 1, 1).attention.is_scheduler_troubled


def test_doctor_counts_the_failing_jobs_that_it_does_not_list(fake):
    fake.add_many({"name": f"j{n}", "command": "false", "every": "1h"} for n in range(20))
    fake.advance("1h")
    assert [c.message for c in fake.doctor() if c.check == "jobs"][5:] == ["and at least 15 more"]
