from django.urls import path

from dmap.accounts import signing_in, views

app_name = "accounts"
urlpatterns = [
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-in/step/", signing_in.step, name="sign-in-step"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("session/", views.session, name="session"),
    path("password/", views.change_password, name="password"),
    path("second-factor/", views.second_factor, name="second-factor"),
    path("second-factor/phone/", views.new_phone, name="new-phone"),
]
