"""Did it work? An operation's target and the ring around it, before and after, against a control."""

import polars as pl

from analysis.displacement import Effect
from dmap.errors import Refusal
from dmap.outputs.kinds import Findings, Output, Result, Table
from dmap.records.selection import Selection
from dmap.studies import places
from dmap.studies.declaration import Inputs, Study
from dmap.studies.declared.displacement import controls, findings, operations, pictures
from dmap.studies.declared.displacement.controls import Control
from dmap.studies.declared.displacement.evaluation import Evaluation, Weighed


def compute(inputs: Inputs) -> Result:
    inputs.progress(0.05, "Counting before and after")
    found = Evaluation(inputs)
    inputs.progress(0.5, "Looking for control areas")
    suggested = controls.suggested(inputs.selection, found.target_m, found.reach_m, found.early(), found.before.cells)
    control = _control(found, suggested)
    weighed = found.against(control.shape_m) if control else found.against_rest()

    inputs.progress(0.75, "Drawing")
    name = control.name if control else None
    outputs: list[Output] = [pictures.pins(found), pictures.change(found)]
    outputs += [pictures.controls(found, suggested, control)] * bool(suggested or control)
    outputs += [*pictures.timeline(found, weighed), _counts(found, weighed, name), _effects(weighed)]
    outputs += [_suggested(found, suggested), _steps(found)]
    figures = {
        "operation": inputs.values["operation"] or None,
        "verdict": weighed.verdict,
        "wdd": weighed.net.estimate,
        **{key: value for key, value in _figures(weighed.net).items() if key != "effect"},
        "target": found.target._asdict(),
        "buffer": found.buffer._asdict() if found.width_m else None,
        "control": weighed.control._asdict(),
        "control_buffer": weighed.control_buffer and weighed.control_buffer._asdict(),
        "days": {"before": found.before.days, "after": found.after.days},
        "buffer_m": found.width_m,
        "dispersion": dict(zip(("target", "buffer"), found.dispersion, strict=True)),
    }
    says, cautions = findings.says(found, weighed, name), findings.cautions(found, weighed, name)
    if control and (control.shape_m & found.reach_m).area > 0.01 * control.shape_m.area:
        cautions.append("The part of the control that lies in the target or its buffer is not counted in the control.")
    return Result(Findings(says, cautions, findings.left_out(found), figures), outputs)


def _control(found: Evaluation, suggested: list[Control]) -> Control | None:
    named, within = found.inputs.values["control"], found.inputs.values["control_within"]
    if number := named and controls.SUGGESTED.get(named[0]):
        if number > len(suggested):
            raise Refusal(f"There is no suggested area {number}: {len(suggested)} could be found for this target.")
        return suggested[number - 1]
    if (shape := places.selected_m(Selection(area=named, within=within))) is None:
        return None
    if (shape - found.reach_m).area <= 0.01 * shape.area or not found.grid.within(shape & found.ground_m).inside.any():
        raise Refusal("The control must lie in the jurisdiction, and beyond the target and its buffer. Choose another.")
    return Control(" and ".join(name.replace(":", " ", 1) for name in named) or "the drawn area", shape)


def _counts(found: Evaluation, weighed: Weighed, control: str | None) -> Table:
    zones = {
        "target": found.target,
        "buffer": found.buffer if weighed.buffer else None,
        "control" if control else "rest of the jurisdiction": weighed.control,
        "control's buffer": weighed.control_buffer,
    }
    frame = pl.DataFrame([{"zone": zone, **counts._asdict()} for zone, counts in zones.items() if counts])
    frame = frame.with_columns(before_scaled=pl.col("before") * found.scale)
    note = f"Before: {found.before.days:,} days. After: {found.after.days:,} days, to which before is scaled."
    return Table("counts", "Counts before and after", frame, [note])


def _figures(effect: Effect) -> dict[str, float]:
    return {"effect": effect.estimate, "se": effect.se, "z": effect.z, "cautious_se": effect.cautious_se, "p": effect.p}


def _effects(weighed: Weighed) -> Table:
    parts = {"target": weighed.target, "buffer": weighed.buffer, "together": weighed.net}
    frame = pl.DataFrame([{"zone": zone, **_figures(effect)} for zone, effect in parts.items() if effect])
    note = "Effect: the count after, less that expected. P is two-sided, from the cautious standard error."
    return Table("effects", "Weighted displacement difference", frame, [note])


def _suggested(found: Evaluation, suggested: list[Control]) -> Table:
    rows = []
    for number, one in enumerate(suggested, 1):
        weighed = found.against(one.shape_m)
        ring = weighed.control_buffer or (None, None)
        rows.append(
            (number, one.name, *weighed.control, *ring, weighed.net.estimate, weighed.net.z, weighed.verdict.value)
        )
    counts = dict.fromkeys(("before", "after", "buffer_before", "buffer_after"), pl.Int64)
    schema = {"number": pl.Int64, "area": pl.String, **counts, "wdd": pl.Float64, "z": pl.Float64, "verdict": pl.String}
    note = (
        f"The target had {found.target.before:,} before. Each row gives the result with that area as the control. To "
        "use one, choose it under Change and run again: go by what you know of the area, never by its verdict."
    )
    notes = [note if rows else "No area with records lies clear of the target and its buffer."]
    return Table("suggested_controls", "Suggested control areas", pl.DataFrame(rows, schema, orient="row"), notes)


def _steps(found: Evaluation) -> Table:
    zones = {
        name: pl.Series(row, nan_to_null=True).cast(pl.Int64)
        for name, row in zip(("target", "buffer", "rest"), found.steps, strict=True)
    }
    return Table("timeline", "Through time", pl.DataFrame({"from": found.starts, **zones}))


STUDY = Study(
    name="displacement",
    title="Did it work?",
    purpose=(
        "Record an operation's area and dates, and see whether crime there fell, moved to the streets around it, or "
        "did neither (displacement analysis)."
    ),
    form=operations.Form,
    compute=compute,
    place=6,
    open_tables=("counts", "suggested_controls"),
)
