from django.urls import URLPattern

app_name = "sealing"
urlpatterns: list[URLPattern] = []
