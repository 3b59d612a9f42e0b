from collections import Counter

from django.contrib.auth.models import User
from django.core import mail
from django.test import TestCase

from shop.models import Order, Product
from whenabouts.django.testing import fake_scheduler


class ShopTests(TestCase):
    def setUp(self):
        # The first of March 2100 is a Monday.
        self.scheduler = self.enterContext(fake_scheduler(now="2100-03-01 00:00", seed="shop"))
        self.customer = User.objects.create_user("customer", "customer@shop.example")
        self.tea = Product.objects.create(name="tea", stock=2)
        self.client.force_login(self.customer)

    def order(self):
        return self.client.post("/orders/", {"product": self.tea.pk}, follow=True)

    def ask_for_offers(self, when):
        return self.client.post("/offers/", {"when": when}, follow=True)

    def names(self):
        return [job.name for job in self.scheduler.jobs()]

    def test_a_month(self):
        self.order()
        self.order()
        self.client.post(f"/orders/{Order.objects.first().pk}/pay/")
        self.ask_for_offers("every Friday at 18:00")
        history = self.scheduler.advance("31d")
        self.assertEqual({record.outcome for record in history}, {"succeeded"})
        sent = Counter(message.subject for message in mail.outbox)
        self.assertEqual(sent, {"Digest": 23, "Offers": 4, "Reminder": 1})
        self.assertEqual(self.names(), [f"offers-{self.customer.pk}", "send_digest"])

    def test_an_order_that_fails_leaves_no_reminder(self):
        Product.objects.update(stock=0)
        self.assertContains(self.order(), "tea is sold out")
        self.assertFalse(Order.objects.exists())
        self.assertEqual(self.names(), ["send_digest"])

    def test_a_schedule_that_makes_no_sense_is_explained(self):
        self.assertContains(self.ask_for_offers("every blursday"), "blursday")
        self.assertContains(self.ask_for_offers("every 5 minutes"), "at least 12 hours")
        self.assertEqual(self.names(), ["send_digest"])

    def test_deleting_a_customer_removes_only_their_jobs(self):
        other = User.objects.create_user("other")
        for customer in (other, self.customer):
            self.client.force_login(customer)
            self.ask_for_offers("every Friday at 18:00")
        self.order()
        self.assertEqual(len(self.names()), 4)
        self.client.post("/leave/")
        self.assertEqual(self.names(), [f"offers-{other.pk}", "send_digest"])

    def test_only_staff_see_the_dashboard(self):
        self.assertEqual(self.client.get("/scheduler/").status_code, 403)
        User.objects.update(is_staff=True)
        self.assertContains(self.client.get("/scheduler/"), "send_digest")
