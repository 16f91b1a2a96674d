"""The `dmap` command: starts a data folder's services, then runs a management command.

Whatever is slow to import, or is not in the standard library, is imported where it is used, so help appears at once.
"""

import argparse
import ast
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from dmap import __version__
from dmap.errors import Refusal
from dmap.runtime import faults

if TYPE_CHECKING:
    from django.core.management import BaseCommand

    from dmap.runtime.services import Services

PACKAGE = Path(__file__).resolve().parent
UP = "Run the site, its workers and its scheduler."
FOR_DEVELOPERS = {
    "test": "Run the test suite (in a checkout). Arguments go to pytest.",
    "bench": "Run all the benchmarks, or those named (in a checkout).",
}
# These are about the schema, so they see it as it stands and act as its owner.
SCHEMA_COMMANDS = ("makemigrations", "migrate", "showmigrations", "sqlmigrate", "squashmigrations")


def main(arguments: list[str] | None = None) -> int:
    return exit_status(lambda: _dispatch(sys.argv[1:] if arguments is None else arguments))


def needs_packages(arguments: list[str]) -> bool:
    return bool(arguments) and arguments != ["help"] and not arguments[0].startswith("-")


def exit_status(action: Callable[[], object]) -> int:
    """Run it, and turn each expected way of failing into an exit status, with no traceback."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        action()
        sys.stdout.flush()
    except Refusal as refusal:
        print(" ".join(line.strip() for line in str(refusal).splitlines()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)  # a shell leaves a loop of commands only if one dies of the signal
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return 128 + signal.SIGPIPE
    except Exception as error:
        if not (fault := faults.explain(error)):
            raise
        print(fault, file=sys.stderr)
        return 1
    return 0


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case [] | ["help"] | ["-h" | "--help", *_]:
            print(_overview())
        case ["--version"]:
            print(__version__)
        case [option, *_] if option.startswith("-"):
            raise Refusal(f'"{option}" is not a command, and options come after the command. See: dmap --help')
        case ["help", name]:
            _dispatch([name, "--help"])
        case ["up", *options]:
            _up(options)
        case ["part", *options]:
            from dmap.runtime import parts

            parts.main(options)
        case ["test", *options]:
            _run_in_checkout("pytest", ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup", *options])
        case ["bench", *options]:
            _run_in_checkout("tests.benchmarks", options)
        case [name, *options]:
            _manage(name, options)


def _overview() -> str:
    """Each management command is described by the first line of its module's docstring."""
    summaries = {"up": UP, "part": "Run one part of a site that spans several machines."}
    for path in sorted(PACKAGE.glob("*/management/commands/[!_]*.py"), key=lambda path: path.stem):
        summaries[path.stem] = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
    lines = [f"  {name:<11}{summary}" for name, summary in (summaries | FOR_DEVELOPERS).items()]
    return "\n".join(
        [
            "usage: dmap COMMAND [OPTION]...\n",
            *lines,
            "\n`dmap COMMAND --help` gives a command's options. Django's own commands also work.",
            "DMAP_DATA names the data folder. To look around an invented city: dmap up --demo",
        ]
    )


def _is_checkout() -> bool:
    return (PACKAGE.parent / "requirements.lock").exists()


def _up(options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="dmap up", description=UP)
    parser.add_argument("--demo", action="store_true", help="load an invented city, in a data folder of its own")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on; any but loopback needs HTTPS")
    parser.add_argument("--port", default=8000, type=int, help="default: 8000; 0 picks a free one")
    chosen = parser.parse_args(options)

    from dmap.runtime.site import serve

    serve(chosen.host, chosen.port, chosen.demo, source=PACKAGE.parent if _is_checkout() else None)


def _run_in_checkout(module: str, options: list[str]) -> NoReturn:
    if not _is_checkout():
        raise Refusal("Tests and benchmarks are not installed with DMAP. Run them with manage.py in a checkout.")
    os.chdir(PACKAGE.parent)
    os.execv(sys.executable, [sys.executable, "-m", module, *options])


def _manage(name: str, options: list[str]) -> None:
    if {"-h", "--help"} & set(options):
        _load(name, {"DMAP_DATA": ""}).print_help("dmap", name)
        return

    from dmap.runtime.folder import data_folder
    from dmap.runtime.services import Services

    services = Services(data_folder())
    environ = services.environ()
    if name in SCHEMA_COMMANDS:
        environ["DATABASE_URL"] = environ["DMAP_OWNER_DATABASE_URL"]
    command = _load(name, environ)
    command._called_from_command_line = True  # type: ignore[attr-defined]  # so that misuse prints the usage
    chosen = vars(command.create_parser("dmap", name).parse_args(options))
    if type(command).__module__.startswith("dmap."):
        chosen["skip_checks"] = True  # they import every view; the test suite runs them

    from django.core.management import CommandError
    from django.db import OperationalError

    try:
        with ExitStack() as stack:
            if getattr(command, "starts_services", False):
                chosen["services"] = services
            else:
                stack.enter_context(_ready(services, name, chosen))
            command.execute(*chosen.pop("args", ()), **chosen)
    except (CommandError, OperationalError) as error:
        if chosen["traceback"]:
            raise
        said = error if isinstance(error, CommandError) else faults.explain(error) or f"The database failed: {error}"
        raise Refusal(said) from error


@contextmanager
def _ready(services: "Services", name: str, chosen: dict[str, Any]) -> Iterator[None]:
    """The services are running, and the schema is as this command needs it."""
    from django.conf import settings
    from django.db import connections

    from dmap import schema
    from dmap.runtime.folder import secret_key

    with services.running(), ExitStack() as stack:
        stack.callback(connections.close_all)
        if name == "migrate" and not (chosen["plan"] or chosen["check_unapplied"] or chosen["prune"]):
            stack.enter_context(schema.upgrading(services.folder))
            schema.forget(services.folder)
        elif name not in SCHEMA_COMMANDS:
            schema.update(services.folder, services.environ()["DMAP_OWNER_DATABASE_URL"])
        settings.SECRET_KEY = secret_key(services.folder)  # a restore may have ended since the settings were read
        yield


def _load(name: str, environ: dict[str, str]) -> "BaseCommand":
    os.environ.update(environ, DJANGO_SETTINGS_MODULE="dmap.settings")
    gc.disable()  # importing makes many objects and no garbage, so collecting would only cost time
    import django
    from django.core.management import get_commands, load_command_class

    django.setup()
    commands = get_commands()
    if name not in commands:
        from difflib import get_close_matches

        guess = "".join(f' Did you mean "{near}"?' for near in get_close_matches(name, [*commands, "up", "part"], n=1))
        raise Refusal(f'There is no command "{name}".{guess} See: dmap --help')
    command = load_command_class(commands[name], name)
    gc.freeze()
    gc.enable()
    return command
