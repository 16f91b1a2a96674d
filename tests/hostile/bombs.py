"""Small files that would take gigabytes or hours to read naively. Each is cheap to make."""

import bz2
import gzip
import io
import json
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
import xlsxwriter
from pyogrio import raw

MB = 2**20
HEADER, ROW = b"id,date,offense,address\n", b"1,2024-05-13 10:00,THEFT,100 OAK ST\n"


def gzipped(piece, times, start=b"", end=b""):
    """Members follow one another in a gzip file, so one is compressed and then repeated."""
    return gzip.compress(start) + gzip.compress(piece) * times + gzip.compress(end)


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def zip_of_stream(stream, method, declared):
    """An archive of one member that is already compressed, and says that it unpacks to `declared` bytes."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a.csv", stream)
        archive.filelist[0].compress_type, archive.filelist[0].file_size = method, declared
    return out.getvalue()[:8] + struct.pack("<H", method) + out.getvalue()[10:]


def deflated(megabytes):
    packer = zlib.compressobj(9, wbits=-15)
    return (packer.compress(b"1" * MB) + packer.flush(zlib.Z_FULL_FLUSH)) * megabytes + packer.flush()


def bzipped(blocks):
    """A block of 16 MB, repeated. Blocks lie between "BZh9" and a 48-bit end mark, on no byte boundary."""
    bits = "".join(f"{byte:08b}" for byte in bz2.compress(b"1" * 16 * MB))
    bits = bits[:32] + bits[32 : bits.rindex(f"{0x177245385090:048b}")] * blocks
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def workbook(rows, strings="<si><t>id</t></si>", count=1):
    """With these as the XML of its sheet's rows and of its shared strings, and with no stated extent."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        book.add_worksheet().write(0, 0, "id")
    with zipfile.ZipFile(out) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    members["xl/sharedStrings.xml"] = f'<sst count="{count}" uniqueCount="{count}">{strings}</sst>'
    return zipped(members)


def open_document():
    """A few hundred bytes that repeat one filled cell across a whole sheet."""
    cell = '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="90000">{cell}</table:table-row>'
    content = f'<office:spreadsheet><table:table table:name="a">{row}</table:table></office:spreadsheet>'
    mark = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": mark, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def feature(geometry, properties):
    one = {"type": "Feature", "properties": properties, "geometry": geometry}
    return json.dumps({"type": "FeatureCollection", "features": [one]}).encode()


def giant_shape():
    start, end = feature({"type": "Polygon", "coordinates": [["*"]]}, {"name": "a"}).split(b'"*"')
    return gzipped(b"[1,1]," * 100_000, 100, start, b"[1,1]" + end)


def scribble():
    """20,000 corners in a random order, which cross one another about 50 million times."""
    ring = np.random.default_rng(0).uniform((-88, 43), (-87.99, 43.01), (20_000, 2)).round(7).tolist()
    return feature({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}, {"name": "a"})


def endless_layer():
    """A GeoPackage whose layer is a query that never ends."""
    with TemporaryDirectory() as folder:
        path, shapes = Path(folder, "a.gpkg"), shapely.to_wkb([shapely.box(-88, 43, -87.9, 43.1)])
        options = {"layer": "a", "geometry_type": "Polygon", "crs": "EPSG:4326", "SPATIAL_INDEX": "NO"}
        raw.write(str(path), shapes, [np.array(["a"], object)], ["name"], **options)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(
                "ALTER TABLE a RENAME TO b; CREATE VIEW a AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL "
                "SELECT i + 1 FROM n) SELECT i AS fid, geom, name FROM n, b WHERE i < 0"
            )
        return path.read_bytes()


SHARED = '<c t="s"><v>0</v></c>'
# By file name: what makes it, and words that its refusal must hold.
BOMBS = {
    "bomb.zip": (lambda: zip_of_stream(deflated(4000), zipfile.ZIP_DEFLATED, 4000 * MB), "unpacks to more"),
    "understated.zip": (lambda: zip_of_stream(deflated(4000), zipfile.ZIP_DEFLATED, 1000), "damaged"),
    "bzip2.zip": (lambda: zip_of_stream(bzipped(250), zipfile.ZIP_BZIP2, 1000), "compress"),
    "bomb.csv.gz": (lambda: gzipped(b"1" * MB, 8000), "unpacks to more"),
    "nested.zip": (lambda: zipped({"a.zip": zipped({"a.csv.gz": gzipped(b"1" * MB, 8000)})}), "unpacks to more"),
    "crowded.zip": (lambda: zipped({f"{number}.csv": "" for number in range(6000)}), "more than 5,000 files"),
    "one-line.csv.gz": (lambda: gzipped(b"a" * MB, 60), "line of over"),
    "one-cell.csv.gz": (lambda: gzipped(b"a" * MB, 60, HEADER + ROW * 200 + b'2,2024-05-13,"', b'",x\n'), "line of"),
    "million-columns.csv.gz": (lambda: gzipped(b"a," * 5_000_000 + b"\n", 6), "columns"),
    "blank-lines.csv.gz": (lambda: gzipped(b"\n" * MB, 60, HEADER + ROW), "limit of 30,000,000 lines"),
    "shared-strings.xlsx": (
        lambda: workbook(f"<row>{SHARED * 100}</row>" * 2000, f"<si><t>{'a' * 30_000}</t></si>"),
        "limit for a workbook",
    ),
    "claimed-strings.xlsx": (lambda: workbook(f"<row>{SHARED}</row>", count=4_000_000_000), "limit for a workbook"),
    "far-corner.xlsx": (
        lambda: workbook('<row r="1"><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row>'),
        "limit for a workbook",
    ),
    "repeated.ods": (open_document, "limit for a workbook"),
    "giant-shape.geojson.gz": (giant_shape, "valid GeoJSON"),
    "scribble.geojson": (scribble, "not imported.* no usable area"),
    "deep.geojson": (lambda: feature(None, {"a": "*"}).replace(b'"*"', b"[" * 100_000 + b"]" * 100_000), "valid"),
    "wide.geojson": (lambda: feature(None, {f"c{number}": 1 for number in range(50_000)}), "columns"),
    "endless.gpkg": (endless_layer, "view"),
}
