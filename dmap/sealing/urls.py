from django.urls import path

from dmap.sealing import views

app_name = "sealing"
urlpatterns = [
    path("", views.index, name="index"),
    path("<int:seal_id>/", views.seal, name="seal"),
    path("<int:seal_id>/discard/", views.discard, name="discard"),
    path("of-run/<int:run_id>/", views.of_run, name="of-run"),
    path("retention/", views.periods, name="retention"),
]
