from django.urls import path

from dmap.lookup import views

app_name = "lookup"
urlpatterns = [
    path("search/", views.search, name="search"),
    path("address/", views.address, name="address"),
]
