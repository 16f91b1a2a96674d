from django.urls import path

from dmap.studies import views

app_name = "studies"
urlpatterns = [
    path("", views.index, name="index"),
    path("results/<int:run_id>/", views.result, name="result"),
    path("results/<int:run_id>/<str:name>", views.download, name="download"),
    path("operations/<int:operation_id>/remove/", views.forget_operation, name="forget"),
    path("forecasts/<int:followed_id>/stop/", views.unfollow, name="unfollow"),
    path("<slug:name>/", views.form, name="form"),
]
