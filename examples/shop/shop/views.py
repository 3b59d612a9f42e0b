from datetime import timedelta
from itertools import islice, pairwise

from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.db import IntegrityError, transaction
from django.db.models import F
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from shop.jobs import remind, send_offers, tag_of
from shop.models import Order, Product
from whenabouts import ScheduleError
from whenabouts.django import scheduler


@login_required
def account(request):
    context = {
        "products": Product.objects.all(),
        "orders": request.user.order_set.select_related("product"),
        "jobs": scheduler.tagged(tag_of(request.user)).jobs(status="active"),
    }
    return render(request, "shop/account.html", context)


@login_required
@require_POST
def place_order(request):
    product = get_object_or_404(Product, pk=request.POST["product"])
    try:
        with transaction.atomic():
            order = Order.objects.create(customer=request.user, product=product)
            scheduler.add(
                f"remind-{order.pk}",
                once="in 3 days",
                call=remind,
                kwargs={"order_id": order.pk},
                tags=[tag_of(request.user)],
                description=f"Payment reminder for {product}",
                remove_after="7d",
            )
            # Below zero this fails, and neither the order nor its reminder is kept.
            Product.objects.filter(pk=product.pk).update(stock=F("stock") - 1)
    except IntegrityError:
        messages.error(request, f"{product} is sold out.")
    return redirect("account")


@login_required
@require_POST
def pay(request, order_id):
    request.user.order_set.filter(pk=order_id).update(is_paid=True)
    return redirect("account")


@login_required
@require_POST
def choose_offers(request):
    """The customer types a schedule, such as "every Friday at 18:00"."""
    try:
        schedule = scheduler.schedule(when=request.POST["when"])
        slots = islice(schedule.upcoming(scheduler.now), 20)
        if any(later.at - slot.at < timedelta(hours=12) for slot, later in pairwise(slots)):
            messages.error(request, "Please leave at least 12 hours between offers.")
            return redirect("account")
        job = scheduler.add(
            f"offers-{request.user.pk}",
            schedule=schedule,
            call=send_offers,
            kwargs={"customer_id": request.user.pk},
            tags=[tag_of(request.user)],
            description="Offers",
            if_exists="replace",
        )
        messages.success(request, f"You will get offers: {job.schedule}")
    except ScheduleError as error:
        messages.error(request, str(error))
    return redirect("account")


@login_required
@require_POST
def leave(request):
    request.user.delete()
    logout(request)
    return redirect("login")
