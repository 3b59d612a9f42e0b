"""Django's connections in a process that runs jobs."""

import pytest


@pytest.mark.parametrize("job", ["plain", "coroutine"])
def test_a_dropped_connection_costs_one_run_at_most(on_postgres, job):
    on_postgres.configure("""
        DATABASES["default"].update(CONN_MAX_AGE=None, OPTIONS={"application_name": "shop"})
        WHENABOUTS = {"workers": 1, "store": BASE_DIR / "jobs.db"}
    """)
    on_postgres.script(f"""
        from queue import SimpleQueue
        from asgiref.sync import sync_to_async

        outcomes = SimpleQueue()
        scheduler.on_report(lambda record: outcomes.put(record.outcome))

        def plain():
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")

        async def coroutine():
            await sync_to_async(plain)()

        def run():
            scheduler.trigger("job")
            return outcomes.get(timeout=60)

        scheduler.add("job", every="1h", call={job})
        with scheduler, connection.cursor() as cursor:
            assert run() == "succeeded"
            cursor.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE "
                "datname = current_database() AND application_name = 'shop' "
                "AND pid <> pg_backend_pid()"
            )
            run()
            assert [run(), run()] == ["succeeded", "succeeded"]
    """)
