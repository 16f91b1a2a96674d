"""The data status page, where admins land, and each source's own page."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
