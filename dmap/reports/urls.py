from django.urls import path

from dmap.reports import views

app_name = "reports"
urlpatterns = [
    path("address/", views.ask, {"name": "address"}, name="address"),
    path("school-zone/", views.ask, {"name": "school-zone"}, name="school-zone"),
    path("made/<int:run_id>/", views.made, name="made"),
]
