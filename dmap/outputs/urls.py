from django.urls import path

from dmap.outputs import views

app_name = "outputs"
urlpatterns = [
    path("tiles/<slug:edition>/<slug:style>/<int:density>/<str:zoom>/<int:x>/<int:y>.png", views.tile, name="tile"),
]
