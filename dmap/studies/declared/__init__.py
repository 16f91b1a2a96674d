"""The studies, one to a module."""

from dmap.errors import Refusal
from dmap.studies.declaration import Study
from dmap.studies.declared import (
    aoristic,
    displacement,
    forecast,
    hotspots,
    near_repeat,
    regression,
    risk,
    time_logit,
    wsaf,
)

STUDIES = {
    study.name: study
    for study in (
        hotspots.STUDY,
        forecast.STUDY,
        aoristic.STUDY,
        time_logit.STUDY,
        near_repeat.STUDY,
        displacement.STUDY,
        regression.STUDY,
        wsaf.STUDY,
        risk.STUDY,
    )
}


def named(name: str) -> Study:
    if name not in STUDIES:
        raise Refusal(f'There is no analysis named "{name}". Choose from: {", ".join(STUDIES)}.')
    return STUDIES[name]
