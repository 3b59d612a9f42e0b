from tests.system.processes.site import due_job


def test_processes_of_different_queues_take_turns_in_order(site):
    for queue in "ab":
        site.start("--queue", queue).says("Running on")
        site.add(f"ready-{queue}", queue=queue)
        site.completes(f"ready-{queue}")
    grouped = {"group": "g", "kwargs": {"group": "g"}}
    site.scheduler.add_many(
        due_job(f"job-{n}", "alone") | grouped | {"queue": "ab"[n % 2]} for n in range(5)
    )
    assert [site.completes(f"job-{n}") for n in range(5)] == [["succeeded"]] * 5
    starts = [site.records(f"job-{n}")[0].started_at for n in range(5)]
    assert starts == sorted(starts)
