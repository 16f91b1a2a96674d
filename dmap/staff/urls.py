from django.urls import path

from dmap.staff.pages import accounts, audit, roster

app_name = "staff"
urlpatterns = [
    path("accounts/", accounts.listing, name="accounts"),
    path("accounts/new/", accounts.account, name="new"),
    path("accounts/<int:user_id>/", accounts.account, name="account"),
    path("accounts/<int:user_id>/act/", accounts.act, name="act"),
    path("accounts/locked/", accounts.locked, name="locked"),
    path("accounts/notice/", accounts.notice, name="notice"),
    path("accounts/roster/", roster.page, name="roster"),
    path("audit/", audit.search, name="audit"),
    path("audit/export.<slug:ending>", audit.export, name="audit-export"),
]
