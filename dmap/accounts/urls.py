from django.urls import path

from dmap.accounts import views
from dmap.accounts.access import public

app_name = "accounts"
urlpatterns = [
    path("sign-in/", public(views.SignIn.as_view()), name="sign-in"),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("password/", views.change_password, name="password"),
    path("accounts/", views.accounts, name="accounts"),
    path("accounts/<int:user_id>/", views.accounts, name="account"),
    path("audit/", views.audit_trail, name="audit"),
]
