"""What DMAP's management commands share."""

import csv
import io
from argparse import ArgumentParser
from collections.abc import Iterable

from django.core.management.base import BaseCommand, CommandParser
from django.forms import BaseForm
from django.http import QueryDict

from dmap.errors import Refusal


class Command(BaseCommand):
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: object) -> CommandParser:
        return super().create_parser("dmap", subcommand, allow_abbrev=False, **kwargs)


def add_set_option(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=meaning)


def pairs(flag: str, settings: Iterable[str]) -> QueryDict:
    """Repeated KEY=VALUE options in the shape of a URL's query, so that one form reads both."""
    query = QueryDict(mutable=True)
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise Refusal(f'{flag} takes KEY=VALUE, and was given "{setting}".')
        query.appendlist(key.strip(), value)
    return query


def listed(text: str) -> list[str]:
    """The items of a comma list. One that holds a comma is put in double quotes."""
    rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def joined(items: Iterable[str]) -> str:
    """The comma list that `listed` reads back."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(items)
    return text.getvalue()


def lists(flag: str, settings: Iterable[str]) -> dict[str, list[str]]:
    """Repeated KEY=ITEM[,ITEM] options."""
    return {key: [item for text in texts for item in listed(text)] for key, texts in pairs(flag, settings).lists()}


def checked(form: BaseForm) -> dict:
    """The form's cleaned data. A mistyped key is refused, since ignoring it would silently widen a selection."""
    if unknown := sorted(set(form.data) - set(form.fields)):
        raise Refusal(f'"{unknown[0]}" is not a setting. Choose from: {", ".join(form.fields)}.')
    if not form.is_valid():
        raise Refusal(
            " ".join(
                f"{'' if name == '__all__' else f'{name}: '}{message}"
                for name, messages in form.errors.items()
                for message in messages
            )
        )
    return form.cleaned_data
