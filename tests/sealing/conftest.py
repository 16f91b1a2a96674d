"""The town of the import tests, and a search of everything that DMAP stores, which shares no code with sealing."""

import gzip
import io
import subprocess
import zipfile

import polars as pl
import pytest
from django.core.files.storage import default_storage
from django.db import connection

from dmap.imports import watching
from tests.imports.conftest import _town, exported, load, town  # noqa: F401


def text_of(data):
    if data.startswith(b"\x1f\x8b"):
        return text_of(gzip.decompress(data))
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return "\n".join(name + text_of(archive.read(name)) for name in archive.namelist())
    if data.startswith(b"PAR1"):
        return str(pl.read_parquet(data).rows()) + data.decode("latin_1")
    if data.startswith(b"%PDF"):
        return subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True).stdout.decode()
    return data.replace(b"\0", b"").decode("latin_1")


def stored_files(folder=""):
    folders, names = default_storage.listdir(folder)
    yield from (folder + name for name in names)
    for inner in folders:
        yield from stored_files(f"{folder}{inner}/")


@pytest.fixture
def incoming(tmp_path, monkeypatch):
    monkeypatch.setattr("django.conf.settings.INCOMING", tmp_path / "incoming")
    monkeypatch.setattr(watching, "STILL_S", 0)
    return tmp_path / "incoming"


@pytest.fixture
def places_of(incoming):
    """Each table and file that holds any of these strings, in any case, with the strings that it holds."""

    def search(*planted):
        texts = {str(path): path.name + text_of(path.read_bytes()) for path in incoming.rglob("*") if path.is_file()}
        for name in stored_files():
            with default_storage.open(name) as file:
                texts[name] = name + text_of(file.read())
        with connection.cursor() as cursor:
            for table in set(connection.introspection.table_names()) - {"spatial_ref_sys"}:
                cursor.execute(f"SELECT coalesce(string_agg(t::text, ' '), '') FROM {table} AS t")
                texts[table] = cursor.fetchone()[0]
        found = {place: [one for one in planted if one.lower() in text.lower()] for place, text in texts.items()}
        return {place: held for place, held in found.items() if held}

    return search
