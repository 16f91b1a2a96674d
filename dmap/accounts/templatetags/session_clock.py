from typing import Any

from django import template

from dmap.accounts import sessions

register = template.Library()


@register.simple_tag(takes_context=True)
def session_clock(context: template.RequestContext) -> dict[str, Any]:
    return sessions.clock(context.request, context["user"])
