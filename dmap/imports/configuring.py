"""Changing the agency's settings, for the page and the command alike."""

from difflib import get_close_matches
from zoneinfo import available_timezones

from django import forms

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.records.models import Record


def zones() -> list[str]:
    """Those named for a place, which follow its clock changes. "EST" does not, and is seldom what is meant."""
    return sorted(name for name in available_timezones() if name == "UTC" or ("/" in name and "Etc/" not in name))


class SettingsForm(forms.ModelForm):
    class Meta:
        model = Agency
        fields = ["name", "timezone", "units", "date_order", "forecasts_off"]
        labels = {"name": "Agency's name", "date_order": "Dates that could be read either way"}
        widgets = {"timezone": forms.TextInput(attrs={"list": "zones"})}
        help_texts = {"timezone": "Such as America/Chicago."}

    def clean_timezone(self) -> str:
        typed = self.cleaned_data["timezone"]
        known = {name.lower(): name for name in zones()}
        zone = known.get(typed.lower().replace(" ", "_"))
        if zone is None:
            by_city = {name.rpartition("/")[2]: name for name in known} | {name: name for name in known}
            near = [known[by_city[name]] for name in get_close_matches(typed.lower(), by_city, n=1)]
            raise forms.ValidationError(
                f'"{typed}" is not a time zone. Name one such as {(near or ["America/Chicago"])[0]}.'
            )
        if self.instance.timezone not in ("", zone) and Record.objects.exists():
            raise forms.ValidationError(
                f"The stored records were read in {self.instance.timezone}, and would all shift. "
                "To change the zone, undo their imports first, and import them again afterwards."
            )
        return zone


def save(form: SettingsForm, actor: Actor) -> None:
    """Callers validate the form inside `revisions.writing`, so that no import starts in between."""
    form.instance.save(update_fields=SettingsForm.Meta.fields)
    if form.has_changed():
        revisions.raise_data()
        audit.log(actor, "configure", ", ".join(f"{name}={form.cleaned_data[name]}" for name in form.changed_data))
