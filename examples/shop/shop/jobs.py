"""What the shop does later, or again and again. Whenabouts imports this module at start-up."""

from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.db.models.signals import post_delete
from django.dispatch import receiver

from shop.models import Order, Product
from whenabouts.django import scheduler


def tag_of(customer):
    return f"customer:{customer.pk}"


@scheduler.job(when="every weekday at about 9")
def send_digest():
    unpaid = Order.objects.filter(is_paid=False).count()
    send_mail("Digest", f"Unpaid orders: {unpaid}", None, ["staff@shop.example"])


def remind(order_id):
    for order in Order.objects.filter(pk=order_id, is_paid=False):
        order.customer.email_user("Reminder", f"Please pay for your {order.product}.")


def send_offers(customer_id):
    names = Product.objects.filter(stock__gt=0).values_list("name", flat=True)
    User.objects.get(pk=customer_id).email_user("Offers", f"In stock: {', '.join(names)}")


@receiver(post_delete, sender=User)
def remove_jobs(instance, **_):
    """Django sends this signal inside the transaction that deletes the customer."""
    scheduler.tagged(tag_of(instance)).remove(purge=True)
