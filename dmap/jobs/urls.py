from django.urls import path

from dmap.jobs import health_views, views

app_name = "jobs"
urlpatterns = [
    path("", views.runs, name="runs"),
    path("health/", health_views.screen, name="health"),
    path("<int:run_id>/", views.run, name="run"),
    path("<int:run_id>/progress/", views.progress, name="progress"),
    path("<int:run_id>/cancel/", views.cancel, name="cancel"),
    path("<int:run_id>/download/", views.download, name="download"),
]
