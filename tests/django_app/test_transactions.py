"""Writes inside `atomic()`."""

WRITES = """
    with transaction.atomic():
        arguments = {"obj": [1]}
        job = scheduler.add("a", once="in 3 days", call="json:dumps", kwargs=arguments, tags=["t"])
        assert (job.name, job.status, job.timezone) == ("a", "active", "Europe/Berlin")
        assert (job.next_run - scheduler.now).days in (2, 3)
        arguments["obj"].append(2)
        assert names() == []
        with raises(ScheduleError):
            add("bad", every="sometimes")
        with raises(ScheduleError):
            add("a", if_exists="error")
        with raises(ScheduleError):
            scheduler.update("a", attempts="many")
        with raises(ZeroDivisionError), transaction.atomic():
            add("b")
            1 / 0
        with raises(JobNotFound):
            scheduler.pause("b")
        scheduler.add_many({"name": n, "every": "1h", "command": "true"} for n in "cd")
        scheduler.add("child", follows="send_digest", command="true")
        assert scheduler.pause("c").status == "paused"
        scheduler.trigger("d")
    assert names() == ["a", "c", "child", "d"]
    assert scheduler.get("a").options["kwargs"] == {"obj": [1]}
    assert scheduler.get("c").status == "paused"

    before = scheduler.jobs()
    with raises(ZeroDivisionError), transaction.atomic():
        add("e", tags=["t"])
        assert scheduler.tagged("t").remove() == 2
        assert scheduler.resume("c").status == "active"
        scheduler.update("c", every="2h")
        scheduler.skip("c")
        scheduler.trigger("c")
        scheduler.cancel("d")
        scheduler.remove("child")
        1 / 0
    assert scheduler.jobs() == before
    assert scheduler.history() == []

    with transaction.atomic():
        assert scheduler.tagged("t").remove() == 1
    add("outside")
    assert names() == ["c", "child", "d", "outside"]
"""


def test_writes_commit_or_roll_back_with_the_block(on_each):
    on_each.script(WRITES)


def test_they_do_so_with_a_store_in_another_database(on_postgres, cluster):
    other = cluster.new_database()
    on_postgres.configure(f"WHENABOUTS = {{'store': {other!r}}}")
    on_postgres.script(WRITES)
    assert not on_postgres.has_store()
    cluster.drop_database(other)


def test_on_postgres_the_job_is_a_row_of_the_same_transaction(on_postgres):
    on_postgres.script("""
        from django.db import OperationalError

        with transaction.atomic(), connection.cursor() as cursor:
            add("a")
            cursor.execute("SELECT count(*) FROM whenabouts_jobs WHERE name = 'a'")
            assert cursor.fetchone() == (1,)

        other = connection.copy()
        with other.cursor() as cursor:
            cursor.execute("BEGIN; SELECT * FROM whenabouts_jobs FOR UPDATE")
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = 10")
            with raises(OperationalError):
                scheduler.pause("a")
            assert transaction.get_rollback()
    """)


def test_a_waiting_write_meets_the_stores_absences_and_long_queues(project):
    project.script("""
        from datetime import timedelta

        add("a")
        for _ in range(40):
            scheduler.trigger("a")
        today = scheduler.now.date()
        scheduler.add_absence(today - timedelta(1), today + timedelta(1))
        with transaction.atomic():
            with raises(ScheduleError, match="force"):
                scheduler.trigger("a")
            assert scheduler.cancel("a").status == "completed"
            assert scheduler.get("a").status == "active"
        assert scheduler.get("a").status == "completed"
    """)


def test_a_write_that_fails_after_the_commit_is_logged_and_later_callbacks_run(project):
    done = project.script("""
        import logging

        logging.basicConfig()
        add("a")
        called = []
        with transaction.atomic():
            transaction.on_commit(lambda: scheduler.remove("a"))
            scheduler.pause("a")
            transaction.on_commit(lambda: called.append("later"))
            add("b")
        assert (called, names()) == (["later"], ["b"])
    """)
    assert "scheduler.pause" in done.stderr
    assert "JobNotFound" in done.stderr
