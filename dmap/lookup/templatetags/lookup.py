from datetime import date

from django import template
from django.utils.timesince import timesince

from dmap.agency.models import Agency

register = template.Library()


@register.filter
def ago(day: date, agency: Agency) -> str:
    days = (agency.today - day).days
    if days < 2:
        return "dated in the future" if days < 0 else ("today", "yesterday")[days]
    return f"{days} days ago" if days < 60 else f"{timesince(day, agency.today, depth=1)} ago"
