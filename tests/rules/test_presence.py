import pytest

from whenabouts.messages import Message
from whenabouts.rules.presence import Process, why_late, why_unrunnable

ABLE = Process("id", "host", 1, 10, 20, 30, False, 2, ["default"], {}, {})
PROBLEM = Message("skip.paused")
UNABLE = ABLE._replace(unable={"a:f": PROBLEM})


@pytest.mark.parametrize(
    ("process", "slot", "key"),
    [
        (ABLE, 9, "no_process"),
        (ABLE, 10, "busy"),
        (ABLE, 20, "busy"),
        (ABLE, 21, "no_process"),
        (UNABLE, 15, "cannot_run"),
        (ABLE._replace(queues=["batch"]), 15, "cannot_run"),
        (ABLE._replace(able_since={"a:f": 15}), 15, "busy"),
        (ABLE._replace(able_since={"a:f": 16}), 15, "cannot_run"),
    ],
)
def test_why_a_slot_was_late(process, slot, key):
    assert why_late([process], "default", "a:f", slot) == Message(f"skip.late_{key}")


@pytest.mark.parametrize(
    ("live", "why"),
    [
        ([], Message("job.no_process")),
        ([ABLE._replace(queues=["batch"])], Message("job.queue_not_served", queue="default")),
        ([ABLE._replace(format=1)], Message("job.needs_newer")),
        ([UNABLE], Message("job.cannot_load", problem=PROBLEM)),
        ([UNABLE, ABLE], None),
    ],
)
def test_why_no_process_can_run_a_job(live, why):
    assert why_unrunnable(live, "default", "a:f", 2) == why
