"""The studies. Each module or package here declares one, as `STUDY`."""

import pkgutil
from importlib import import_module

from dmap.errors import Refusal
from dmap.studies.declaration import Study

_FOUND: list[Study] = [import_module(f"{__name__}.{one.name}").STUDY for one in pkgutil.iter_modules(__path__)]
STUDIES = {study.name: study for study in sorted(_FOUND, key=lambda study: study.place)}


def named(name: str) -> Study:
    if name not in STUDIES:
        raise Refusal(f'There is no analysis named "{name}". Choose from: {", ".join(STUDIES)}.')
    return STUDIES[name]
