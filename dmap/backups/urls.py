from django.urls import path

from dmap.backups import views

app_name = "backups"
urlpatterns = [
    path("", views.backups, name="backups"),
    path("now/", views.now, name="now"),
]
