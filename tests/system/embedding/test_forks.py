import subprocess
import sys
from pathlib import Path


def play(scene, store):
    """The assertions are in the scene."""
    host = [
        sys.executable,
        "-W",
        "ignore::DeprecationWarning",
        "-m",
        "tests.system.embedding.forking_host",
    ]
    root = Path(__file__).parents[3]
    done = subprocess.run([*host, scene, store], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr


def test_a_child_may_exit_close_or_run_without_harm_to_its_parent(store_url):
    play("children_come_and_go", store_url)


def test_a_child_forked_while_another_thread_writes_can_write(store_url):
    play("parent_is_busy", store_url)


def test_a_child_does_not_wait_for_its_parents_event_loop(store_url):
    play("parent_has_a_loop", store_url)


def test_a_child_forked_by_a_job_stops_cleanly_and_can_be_terminated(store_url):
    play("job_forks", store_url)
