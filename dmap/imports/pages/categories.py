"""The screen on which admins map source codes to categories."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
