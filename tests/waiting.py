import time


def eventually(condition, timeout=60):
    """Poll a real process or thread until `condition` gives something true, and return that."""
    give_up_at = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)
    return found
