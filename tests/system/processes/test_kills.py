import os
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from tests.waiting import eventually
from whenabouts.actions.command.groups import members

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="orphans are found through /proc")

# The first run stays, and dawdles when told to end. Later ones only sign in.
STAYS_ONCE = """
if [ -e group ]; then echo again >> events; exit; fi
exec > /dev/null 2>&1
trap 'sleep 0.2; echo ended >> events; exit' TERM
echo $$ > group.new; mv group.new group
while :; do sleep 0.05; done
"""


def test_a_killed_run_is_recorded_and_rerun_under_its_key_unless_it_must_not_be(site):
    site.add("rerun", "hold")
    site.add("fail", "hold", on_crash="fail")
    victim = site.start(lease="1s")
    eventually(lambda: len(site.effects()) == 2)
    victim.crash()
    heir = site.start()
    site.release(heir)

    assert site.completes("rerun") == ["interrupted", "succeeded"]
    first, second = site.effects("rerun")
    assert (first.pid, second.pid) == (victim.pid, heir.pid)
    assert {(r.key, r.attempt) for r in site.records("rerun")} == {(first.key, 1)}
    assert second.key == first.key
    assert site.completes("fail") == ["interrupted"]
    heir.says("its process died")
    heir.says('on_crash is "fail"')
    site.still_works(heir)
    assert len(site.effects("fail")) == 1


def notes(site):
    return list(site.folder.glob("whenabouts-*/*"))


def events(site):
    path = site.folder / "events"
    return path.read_text().split() if path.exists() else []


@pytest.fixture
def orphan_of(site):
    """Kill a scheduler under a job's command, and give the command's process group."""
    path = site.folder / "group"

    def orphan_of(**options):
        site.scheduler.add("job", command=STAYS_ONCE, cwd=str(site.folder), **options)
        victim = site.start()
        eventually(lambda: path.exists() and notes(site))
        victim.crash()
        site.expire_lease(victim)
        group = int(path.read_text())
        assert members(group)
        return group

    yield orphan_of
    with suppress(FileNotFoundError, ProcessLookupError):
        if members(group := int(path.read_text())):
            os.killpg(group, signal.SIGKILL)


@linux_only
def test_a_command_that_outlives_its_scheduler_is_ended_before_its_rerun(site, orphan_of):
    group = orphan_of(once=datetime.now(UTC))
    site.start()
    assert site.completes("job") == ["interrupted", "succeeded"]
    assert events(site) in (["ended", "again"], ["again"])  # KILL leaves no time to sign out.
    assert members(group) == []
    assert notes(site) == []


@linux_only
def test_a_command_that_is_not_rerun_is_ended_before_the_next_slot(site, orphan_of):
    group = orphan_of(every="1s", on_crash="fail", max_runs=2)
    site.start()
    assert [o for o in site.completes("job") if o != "skipped"] == ["interrupted", "succeeded"]
    assert events(site) in (["ended", "again"], ["again"])
    assert members(group) == []
    assert notes(site) == []


@linux_only
def test_a_command_that_may_overlap_is_left_to_finish_and_its_note_then_goes(site, orphan_of):
    group = orphan_of(every="1s", on_crash="fail", overlap="allow")
    heir = site.start()
    eventually(lambda: "interrupted" in site.outcomes("job"))
    before = len(events(site))
    eventually(lambda: len(events(site)) > before)
    site.scheduler.cancel("job")
    heir.stop()
    assert members(group)
    assert notes(site)

    os.killpg(group, signal.SIGKILL)
    eventually(lambda: not members(group))
    site.start("--until-idle").ends_cleanly()
    assert notes(site) == []
