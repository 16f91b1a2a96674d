from django.urls import path

from dmap.maps import views

app_name = "maps"
urlpatterns = [
    path("", views.page, name="map"),
    path("marks", views.marks, name="marks"),
    path("overlay", views.overlay, name="overlay"),
    path("options", views.options, name="options"),
    path("records", views.records, name="records"),
    path("table", views.table, name="table"),
    path("times", views.times, name="times"),
    path("download", views.download, name="download"),
    path("layer", views.export_layer, name="export-layer"),
    path("saved", views.save, name="save"),
    path("saved/<int:number>/delete", views.forget, name="forget"),
]
