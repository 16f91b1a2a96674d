from django.urls import path

from dmap.manual import views

app_name = "manual"
urlpatterns = [
    path("", views.guide, name="guide"),
    path("<path:name>", views.page, name="page"),
]
