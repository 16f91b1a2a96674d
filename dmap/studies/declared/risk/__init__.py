"""How risky, really: Bayesian smoothing of small areas' rates over space and time."""

from dmap.outputs.kinds import Result
from dmap.studies.declaration import Inputs, Picker, Study
from dmap.studies.declared.risk import form, page, pictures


def compute(inputs: Inputs) -> Result:
    from dmap.studies.declared.risk import running

    return running.run(inputs)


def warm() -> None:
    from analysis.risk import fitting

    fitting.compile_now()


STUDY = Study(
    name="risk",
    title="How risky, really",
    purpose=(
        "Which areas are really high, and which are really rising. Small areas' rates jump about by chance, so each "
        "is weighed with its neighbours and its own past (Bayesian space-time smoothing)."
    ),
    form=form.Form,
    compute=compute,
    place=9,
    picker=Picker(
        form.Shown,
        pictures.redraw,
        pictures=("area_risk",),
        hint="Slide through the periods. Click an area to see its risk over time.",
    ),
    page="studies/risk.html",
    page_context=page.context,
    warm=warm,
)
