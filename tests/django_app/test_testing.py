"""What a project's own tests get."""

MORE_TESTS = """
    from django.db import transaction
    from django.test import SimpleTestCase, TransactionTestCase

    from whenabouts.django import scheduler


    def add_another():
        with transaction.atomic():
            scheduler.add("second", once="in 1 hour", call=dict)


    class WithoutTheFake(TestCase):
        def test_a_write_is_made_once_and_in_memory(self):
            with self.captureOnCommitCallbacks(execute=True), transaction.atomic():
                scheduler.add("a", every="1h", command="true", if_exists="error")
            self.assertEqual([job.name for job in scheduler.jobs()], ["a", "send_digest"])


    class JobsThatAddJobs:
        def test_both_run_in_one_advance(self):
            with fake_scheduler(raise_errors=True) as fake:
                scheduler.add("first", once="in 1 hour", call=add_another)
                fake.advance("3h")
                self.assertEqual(fake.get("second").run_count, 1)


    class InOneTransaction(JobsThatAddJobs, TestCase):
        pass


    class WithCommits(JobsThatAddJobs, TransactionTestCase):
        pass


    class WithoutDatabase(SimpleTestCase):
        def test_the_decorated_job_is_there(self):
            with fake_scheduler() as fake:
                self.assertEqual(fake.get("send_digest").timezone, "Europe/Berlin")
"""


def test_the_shops_tests_pass_and_leave_the_real_store_alone(on_each):
    on_each.append("shop/tests.py", MORE_TESTS)
    assert "Ran 9 tests" in on_each.manage("test").stderr
    assert not on_each.has_store()
