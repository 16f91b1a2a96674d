"""Keeping a view under a name."""

from django.http import QueryDict

from dmap.accounts.models import Clearance, Role, User
from dmap.errors import Refusal
from dmap.maps import choices, overlays
from dmap.maps.choices import Choice
from dmap.maps.models import SavedView
from dmap.records.weighing import WeighingForm

MOST_VIEWS = 200  # for each user
LONGEST_NAME, LONGEST_QUERY = 120, 4000  # the web server takes no longer address


def save(user: User, name: str, text: str, shared: bool) -> SavedView:
    """A name that this user has already used is saved over. Relative dates stay relative."""
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise Refusal(f"Give the view a name of up to {LONGEST_NAME} characters.")
    if shared and not user.holds(Role.ANALYST):
        raise Refusal("Only analysts list a view for everyone. Save it for yourself, and share its link.")
    if len(text) > LONGEST_QUERY or "%00" in text or "\0" in text:
        raise Refusal(f"The view is not a link of up to {LONGEST_QUERY:,} characters. Draw a simpler shape.")
    query = choices.with_period(QueryDict(text))
    for key in query.keys() - {*WeighingForm(clearance=user.clearance).fields, *choices.OWN_KEYS}:
        del query[key]
    for overlay in Choice.parse(query, user.clearance).overlays:
        overlays.named(overlay)
    if shared and user.clearance.restricted:
        _check_open_to_all(query)
    if SavedView.objects.filter(owner=user).exclude(name=name).count() >= MOST_VIEWS:
        raise Refusal(f"You have {MOST_VIEWS} saved views, which is the limit. Delete one first.")
    kept = {"query": query.urlencode(safe=",:"), "shared": shared}
    return SavedView.objects.update_or_create(owner=user, name=name, defaults=kept)[0]


def _check_open_to_all(query: QueryDict) -> None:
    """Everyone is shown its link, and a restricted source code in it would tell them that such records exist."""
    try:
        Choice.parse(query, Clearance())
    except Refusal:
        raise Refusal("This view names a restricted code, so it cannot be listed for everyone.") from None
