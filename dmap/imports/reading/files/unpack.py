"""Find the one data file inside whatever was uploaded. Formats are told by content, since names are often wrong."""

import gzip
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import IO, NamedTuple

from dmap.errors import Refusal
from dmap.imports.reading.files import source
from dmap.imports.reading.layout import ChooseSheet

_TABLES = {".csv", ".tsv", ".psv", ".tab", ".xlsx", ".xlsm", ".xls", ".gz", ".geojson", ".gpkg", ".shp", ".gdb"}
_PERHAPS_TABLES = {".txt", ".dat", ".json", ".zip", ""}  # as often a read-me beside the data
_SHAPEFILE_PARTS = {".shp", ".shx", ".dbf", ".prj", ".cpg"}
_MAX_NESTING = 2
_NOT_TABLES = {b"%PDF": "a PDF", b"\x89PNG": "a picture", b"\xff\xd8\xff": "a picture", b"7z\xbc\xaf": "a 7z archive"}


class Found(NamedTuple):
    path: Path
    format: str  # "text", "workbook", "gis" or "geojson"
    sheet: str | None  # what is left of the admin's choice after it has picked a member


def check_length(size: int, name: str) -> None:
    if size > source.MAX_BYTES:
        raise Refusal(f"{name} is larger than the limit of {source.MAX_BYTES >> 30} GB. Split it by year.")


def unpack(path: Path, name: str, folder: Path, sheet: str | None) -> Found:
    size = path.stat().st_size
    check_length(size, name)
    allowance = _allowance(size)
    try:
        for _ in range(_MAX_NESTING + 1):
            if path.is_dir():
                return Found(path, "gis", sheet)
            with path.open("rb") as file:
                head = file.read(4096)
            if head.startswith(b"\x1f\x8b"):
                path = _gunzip(path, Path(mkdtemp(dir=folder)) / "data", allowance, name)
            elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                with zipfile.ZipFile(path) as archive:
                    _check_size(archive, allowance, name)
                    if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                        return Found(path, "workbook", sheet)
                    path, sheet = _extract(archive, Path(mkdtemp(dir=folder)), sheet, allowance, name)
            else:
                return Found(path, _format(path, head, name), sheet)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Refusal(f"{name} is damaged or cut short ({error}). Export or download it again.") from error
    raise Refusal(f"{name} holds archives more than {_MAX_NESTING} deep. Unpack it and import the file inside.")


def _format(path: Path, head: bytes, name: str) -> str:
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refusal(f"{name} is an old-style or password-protected workbook. Save it as plain .xlsx or .csv.")
    if head.startswith(b"SQLite format 3"):
        return "gis"
    if head.startswith(b"\x00\x00\x27\x0a"):
        if not path.with_suffix(".dbf").exists():
            raise Refusal(f"{name} is one part of a shapefile. Zip it with its .dbf, .shx and .prj and import the zip.")
        return "gis"
    first = head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").replace(b"\x00", b"")
    what = next((what for magic, what in _NOT_TABLES.items() if head.startswith(magic)), None)
    if what or first.startswith(b"<"):
        raise Refusal(f"{name} is {what or 'a web page or XML'}, not a table. Export the data as CSV or .xlsx.")
    is_json = first[:1] in (b"{", b"[") and first[1:].lstrip()[:1] in (b'"', b"{")
    return "geojson" if is_json or name.lower().endswith("json") else "text"


def _allowance(packed_bytes: int) -> int:
    return min(source.MAX_BYTES, max(packed_bytes * source.MAX_EXPANSION, 2**26))


def _too_big(name: str, allowance: int) -> Refusal:
    return Refusal(
        f"{name} unpacks to more than {allowance >> 20:,} MB. The limit is {source.MAX_EXPANSION} times an archive's "
        f"size and {source.MAX_BYTES >> 30} GB. Unpack it yourself, and split the data if it is larger than that."
    )


def _check_size(archive: zipfile.ZipFile, allowance: int, name: str) -> None:
    members = archive.infolist()
    if len(members) > source.MAX_MEMBERS:
        raise Refusal(f"{name} holds more than {source.MAX_MEMBERS:,} files. Zip the one table by itself.")
    if any(member.flag_bits & 1 for member in members):
        raise Refusal(f"{name} has a password. Unpack it and import the file inside.")
    # zipfile unpacks the other methods with no bound on memory.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise Refusal(f"{name} is compressed in an unusual way. Unpack it and import the file inside.")
    if sum(member.file_size for member in members) > allowance:
        raise _too_big(name, allowance)


def _gunzip(path: Path, target: Path, allowance: int, name: str) -> Path:
    """gzip states no size, so it is held to the allowance for as much of it as has been read."""
    with path.open("rb") as file, gzip.open(file) as packed, target.open("wb") as out:
        while block := packed.read(2**20):
            out.write(block)
            if out.tell() > (so_far := min(allowance, _allowance(file.tell()))):
                raise _too_big(name, so_far)
    return target


def _copy(packed: IO[bytes], target: Path, allowance: int, name: str) -> Path:
    with target.open("wb") as out:
        while block := packed.read(2**20):
            out.write(block)
            if out.tell() > allowance:
                raise _too_big(name, allowance)
    return target


def _extract(
    archive: zipfile.ZipFile, folder: Path, sheet: str | None, allowance: int, name: str
) -> tuple[Path, str | None]:
    """Write the chosen member under a name of our own, so that no name in the archive decides where a file goes."""
    members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist() if not m.is_dir()}
    visible = [path for path in members if "__MACOSX" not in path.parts and not path.name.startswith((".", "~$"))]
    items = sorted({path.parent if path.parent.suffix.lower() == ".gdb" else path for path in visible})
    tables = [item for item in items if item.suffix.lower() in _TABLES]
    others = [item for item in items if item.suffix.lower() in _PERHAPS_TABLES]
    named = [item for item in tables + others if sheet in (str(item), item.name, item.stem)]
    choices = named or tables or others
    if not choices:
        raise Refusal(f"{name} holds no table or map layer. Zip a CSV, workbook, shapefile or geodatabase.")
    if len(choices) > 1:
        raise ChooseSheet(name, [str(item) for item in choices])
    chosen = choices[0]
    target = folder / f"data{chosen.suffix.lower()}"
    if target.suffix == ".gdb":
        target.mkdir()
        parts = {path: target / path.name for path in visible if path.parent == chosen}
    elif target.suffix == ".shp":
        beside = [path for path in visible if str(path.with_suffix("")).lower() == str(chosen.with_suffix("")).lower()]
        parts = {p: target.with_suffix(p.suffix.lower()) for p in beside if p.suffix.lower() in _SHAPEFILE_PARTS}
    else:
        parts = {chosen: target}
    for path, destination in parts.items():
        with archive.open(members[path]) as packed:
            _copy(packed, destination, allowance, name)
    return target, None if named else sheet
