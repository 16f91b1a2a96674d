"""Writes docs/commands.md from the commands' own help: `.venv/bin/python -m tests.manual.commands`."""

import argparse
import os
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """\
# Commands

In a checkout, `python3 manage.py` is `dmap`. A command works on the folder that [`DMAP_DATA`](settings.md) names,
whether or not the site is running. It has full clearance, and is audited. A failure prints one line on stderr and
exits non-zero.

| Command | Does |
|---|---|
| `dmap up [--demo] [--host HOST] [--port PORT]` | [Runs the site](running.md), its workers and its scheduler |
| `dmap part NAME` | Runs [one part](deploying.md#the-parts) of a site that spans several machines |
| `dmap test`, `dmap bench [NAME]` | Run the [tests](contributing.md) and [benchmarks](performance.md), in a checkout |
"""
MORE = {
    "analyze": "guides/analysts.md#answer-a-question",
    "backup": "backup.md",
    "categories": "categories.md",
    "configure": "importing.md#a-new-city",
    "export": "exports.md",
    "geocode": "geocoding.md#geocode-a-table",
    "import": "importing.md",
    "report": "reports.md",
    "restore": "backup.md#restoring",
    "retention": "sealing.md#retention-periods",
    "seal": "sealing.md",
    "token": "api.md",
    "undo": "importing.md#undo",
    "upgrade": "backup.md#upgrading",
    "user": "accounts.md",
}


def written():
    from django.core.management import get_commands, load_command_class

    parts = [OPENING]
    for name, app in sorted(get_commands().items()):
        if app.startswith("dmap.") and name != "prepare":  # only `up` runs that
            command = load_command_class(app, name)
            parts.append(f"## dmap {name}\n\n{command.help.splitlines()[0]} [More]({MORE[name]})\n")
            if rows := list(_rows(command.create_parser("dmap", name))):
                parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows, ""]))
    return "\n".join(parts)


def _rows(parser, before=()):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from _rows(inner, [word])
        elif action.help != argparse.SUPPRESS and action.dest not in ("help", "skip_checks"):
            yield _row(action, before)


def _row(action, before):
    value = action.metavar or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value + "..." * (action.nargs in ("+", "*"))
    typed = " ".join([*before, *action.option_strings[-1:], *[value] * (action.nargs != 0)])
    said = (action.help or "").replace("%%", "%")
    choices = [] if all(choice in said for choice in action.choices or ()) else action.choices
    meaning = ": ".join(filter(None, [said, ", ".join(choices)]))
    return "| `{}` | {} |".format(*(" ".join(cell.split()).replace("|", r"\|") for cell in (typed, meaning)))


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "dmap.settings"
    django.setup()
    PAGE.write_text(written())
