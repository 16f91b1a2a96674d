"""Real PostGIS and Redis for every test that asks. Each such test gets a database of its own, as the site's role."""

import atexit
import gc
import io
import itertools
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import django
import psycopg
import pytest

from dmap.runtime.folder import prepare
from dmap.runtime.services import Services

pytest_plugins = ["tests.scheduling"]

gc.set_threshold(20_000)
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")  # the tests already fill every core, and a waiting thread spins
for name in ("DATABASE_URL", "DMAP_OWNER_DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)  # never an agency's own servers
FOLDER = prepare(Path(tempfile.mkdtemp(prefix="dmap-test-")))
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
SERVICES = Services(FOLDER, durable=False)


def _set_up_django():
    """Only this process is pointed at the test services, so a command that a test starts finds its own folder's."""
    os.environ.update(SERVICES.environ(), DJANGO_SETTINGS_MODULE="dmap.settings", DJANGO_ALLOW_ASYNC_UNSAFE="1")
    django.setup()
    for name in SERVICES.environ().keys() - {"DMAP_DATA", "NUMBA_CACHE_DIR"}:
        del os.environ[name]

    from django.conf import settings
    from django.test.utils import setup_test_environment

    setup_test_environment()
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


_set_up_django()
_names = (f"test_{number}" for number in itertools.count())


def _as_owner(statement):
    url = SERVICES.environ()["DMAP_OWNER_DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(statement)


@contextmanager
def copy_of(template, keep=False):
    """Point Django at a new copy of a database and of its files, and yield the copy's name."""
    from django.core.cache import cache
    from django.db import connections
    from django.test import override_settings

    name = next(_names)
    connections.close_all()
    _as_owner(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
    files = FOLDER / "files" / name
    if (FOLDER / "files" / template).exists():
        shutil.copytree(FOLDER / "files" / template, files)
    before = connections.settings["default"]["NAME"]
    for alias in connections:
        connections.settings[alias]["NAME"] = name
    cache.clear()
    try:
        with override_settings(MEDIA_ROOT=files):
            yield name
    finally:
        connections.close_all()
        for alias in connections:
            connections.settings[alias]["NAME"] = before
        if not keep:
            _as_owner(f"DROP DATABASE {name} WITH (FORCE)")
            shutil.rmtree(files, ignore_errors=True)


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # the libraries stay to the end, so no later collection need look through them


@pytest.fixture(scope="session")
def services():
    from dmap import schema

    with SERVICES.running():
        schema.update(FOLDER, SERVICES.environ()["DMAP_OWNER_DATABASE_URL"])
        yield SERVICES


@pytest.fixture(scope="session")
def database_copy(services):
    """`copy_of`, for a fixture that loads something once and gives each test a copy."""
    return copy_of


@pytest.fixture
def db(services):
    """An empty installation. Transactions really commit."""
    with copy_of("dmap") as name:
        yield name


@pytest.fixture(scope="session")
def _demo_template(services):
    from datetime import date

    from dmap.demo import loading
    from dmap.demo.city import generate

    city = generate(seed=1, today=date(2026, 6, 30), records=8000, size=0.15)
    with copy_of("dmap", keep=True) as name:
        loading.load(city)
    return name, city


@pytest.fixture
def demo(_demo_template):
    """An installation that holds a small demo city, with records up to 2026-06-30. Gives the city and its truth."""
    name, city = _demo_template
    with copy_of(name):
        yield city


@pytest.fixture
def dmap():
    """Run a command in this process, and return what it prints."""
    from django.core.management import call_command

    def run(*arguments):
        printed = io.StringIO()
        call_command(*map(str, arguments), stdout=printed)
        return printed.getvalue()

    return run


@pytest.fixture
def client_as():
    """A signed-in client: `client_as("analyst", sees_restricted=True)`."""
    from django.test import Client

    from dmap.accounts.models import User
    from tests.signing_in import sign_in_client

    numbers = itertools.count(1)

    def sign_in(role, **clearance):
        client = Client()
        client.user = User.objects.create(username=f"{role}{next(numbers)}", role=role, **clearance)
        sign_in_client(client, client.user)
        return client

    return sign_in


@pytest.fixture
def work():
    """Do, in this process, what a worker would with the queued runs. The browser tests have a real worker."""
    from dmap.jobs import runner
    from dmap.jobs.models import Run

    def execute_all():
        while run := Run.objects.filter(status="queued").order_by("id").first():
            runner.execute(run.id)

    return execute_all


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    from tests import chromium

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium.executable())


@pytest.fixture(scope="session")
def milwaukee_site(tmp_path_factory):
    """A running site with all of Milwaukee, loaded by the script in the docs. Tests leave its data as they find it."""
    from tests.reference_data import reference
    from tests.sites import run_example, serving

    data, folder = reference("milwaukee"), tmp_path_factory.mktemp("milwaukee") / "data"
    if loaded := os.environ.get("DMAP_TEST_MILWAUKEE"):  # a stopped, loaded folder to copy, which saves a minute
        shutil.copytree(loaded, folder)
    with serving(folder, **{"DMAP_NO_SAFETY_BACKUP": "1"} if loaded else {}) as site:
        site.set_up = None if loaded else run_example("milwaukee", folder, data)
        yield site
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def _blank_site(tmp_path_factory):
    from tests.sites import Blank, serving

    folder = tmp_path_factory.mktemp("blank") / "data"
    with serving(folder) as site:
        yield Blank(site)
    shutil.rmtree(folder)


@pytest.fixture
def empty_site(_blank_site):
    """`dmap up` as it is on a new folder. Its one account is admin."""
    return _blank_site.renewed()
