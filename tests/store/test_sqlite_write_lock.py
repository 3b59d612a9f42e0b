import fcntl

import pytest

from whenabouts.store.sqlite.interprocess import WriteLock


def test_a_writer_that_was_stopped_while_it_waited_keeps_no_other_out(tmp_path):
    lock = WriteLock(str(tmp_path))
    with (tmp_path / "next").open("w") as stopped_writer:
        fcntl.flock(stopped_writer, fcntl.LOCK_EX)
        # The first gets the lock all the same, and still excludes a second.
        with lock.hold(1), pytest.raises(TimeoutError), lock.hold(0):
            pass
