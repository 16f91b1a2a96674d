"""GDAL and GEOS for GeoDjango, taken from the pyogrio and shapely wheels, with GDAL confined to plain local files."""

import ctypes
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from dmap.errors import Refusal

ALLOWED_DRIVERS = frozenset({"ESRI Shapefile", "GPKG", "GeoJSON", "MEM", "Memory", "OpenFileGDB"})


@cache
def load() -> tuple[str, str]:
    """Load and confine the libraries, and return their paths: (GDAL, GEOS). Call it before any GIS file is opened."""
    os.environ["PROJ_NETWORK"] = "OFF"
    os.environ["CPL_VSIL_CURL_ALLOWED_FILENAME"] = "none"  # shuts /vsicurl/, /vsis3/ and their kin
    bundled_gdal = _bundled("pyogrio", "libgdal*")
    gdal = os.environ.get("GDAL_LIBRARY_PATH") or bundled_gdal
    geos = os.environ.get("GEOS_LIBRARY_PATH") or _bundled("shapely", "libgeos_c*")
    if not gdal or not geos:
        raise Refusal(
            "pyogrio or shapely was installed without its own GDAL or GEOS. "
            "Install them from wheels, or set GDAL_LIBRARY_PATH and GEOS_LIBRARY_PATH."
        )
    if geos_core := _bundled("shapely", "libgeos[-.]*"):
        _open(geos_core)  # in some wheels libgeos_c cannot find it unaided
    if bundled_gdal:
        library, package = _open(bundled_gdal), _package_folder("pyogrio")
        library.CPLSetConfigOption(b"GDAL_DATA", bytes(package / "gdal_data"))
        library.OSRSetPROJSearchPaths((ctypes.c_char_p * 2)(bytes(package / "proj_data"), None))
    # pyogrio keeps to its own GDAL even when GeoDjango is given another, so both are confined.
    _confine([_open(path) for path in {gdal, bundled_gdal} if path])
    return gdal, geos


def _package_folder(package: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise Refusal(f"The Python package {package} is missing. Install DMAP again.")
    return Path(spec.origin).parent


def _bundled(package: str, pattern: str) -> str | None:
    folder = _package_folder(package)
    found = [*folder.with_name(f"{package}.libs").glob(pattern), *(folder / ".dylibs").glob(pattern)]
    return str(found[0]) if found else None


def _open(path: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        raise Refusal(f"Cannot load {error}. Check GDAL_LIBRARY_PATH and GEOS_LIBRARY_PATH.") from error


def _confine(libraries: list[ctypes.CDLL]) -> None:
    """GDAL has a list of drivers to skip but none of drivers to allow, so ask it what it has and skip the rest."""
    os.environ.pop("GDAL_SKIP", None)
    drivers = {name for gdal in libraries for name in _driver_names(gdal)}
    os.environ["GDAL_SKIP"] = ",".join(sorted(drivers - ALLOWED_DRIVERS))
    for gdal in libraries:
        gdal.GDALAllRegister()  # this and every later registration ends by dropping the skipped drivers
        gdal.CPLHTTPSetFetchCallback(_refuse_fetch, None)


def _driver_names(gdal: ctypes.CDLL) -> list[str]:
    gdal.GDALAllRegister()
    gdal.GDALGetDriver.restype = ctypes.c_void_p
    gdal.GDALGetDriverShortName.argtypes = [ctypes.c_void_p]
    gdal.GDALGetDriverShortName.restype = ctypes.c_char_p
    return [gdal.GDALGetDriverShortName(gdal.GDALGetDriver(i)).decode() for i in range(gdal.GDALGetDriverCount())]


@ctypes.CFUNCTYPE(ctypes.c_void_p)
def _refuse_fetch() -> int:
    """Answer each of GDAL's HTTP requests with a failure: even GeoJSON can name an address, as the link to its CRS.

    The answer is a CPLHTTPResult, which GDAL frees: a non-zero status, then 60 bytes of empty fields.
    """
    calloc = ctypes.CDLL(None).calloc
    calloc.restype = ctypes.c_void_p
    result = calloc(1, 256)
    ctypes.c_int.from_address(result).value = 1
    return result
