from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.urls import include, path
from shop import views

urlpatterns = [
    path("", views.account, name="account"),
    path("orders/", views.place_order, name="place_order"),
    path("orders/<int:order_id>/pay/", views.pay, name="pay"),
    path("offers/", views.choose_offers, name="choose_offers"),
    path("leave/", views.leave, name="leave"),
    path("login/", LoginView.as_view(), name="login"),
    path("admin/", admin.site.urls),
    path("scheduler/", include("whenabouts.django.urls")),
]
