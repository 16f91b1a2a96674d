from django.urls import path

from dmap.maps import views

app_name = "maps"
urlpatterns = [
    path("", views.page, name="map"),
    path("marks", views.marks, name="marks"),
    path("records", views.records, name="records"),
    path("table", views.table, name="table"),
]
