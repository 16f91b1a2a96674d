"""The verdict in words, and when not to trust it."""

from dataclasses import replace

from analysis import displacement
from analysis.displacement import Counts, Effect, Verdict
from dmap.agency import projection
from dmap.records import cells
from dmap.studies import periods, recent
from dmap.studies.declared.displacement.evaluation import Evaluation, Weighed

FEW = 15  # in the target beforehand: below this even a fall of two thirds is within chance


def says(found: Evaluation, weighed: Weighed, control: str | None) -> list[str]:
    noun, before, after = recent.noun(found.everywhere), found.before, found.after
    is_relative = weighed.target.fell and found.target.after >= found.scale * found.target.before
    said = [
        _verdict(weighed) + " That is against what was expected: the target's own count did not fall." * is_relative,
        f"The target had {found.target.before:,} {noun} in {before.days:,} days before ({periods.said(before.ends)}) "
        f"and {found.target.after:,} in {after.days:,} days after ({periods.said(after.ends)}). "
        + _effect(weighed.target),
    ]
    if weighed.buffer:
        width = projection.show_length(found.width_m, found.inputs.agency)
        chosen = "" if found.inputs.values["buffer"] else ", a width chosen automatically,"
        is_moved, net = weighed.verdict == Verdict.MOVED, weighed.net
        said += [
            f"The {width} around it{chosen} went {_went(found.buffer)}. {_effect(weighed.buffer, is_moved)}",
            f"Together, the weighted displacement difference is {round(net.estimate):+,}, give or take "
            f"{1.96 * net.cautious_se:,.0f}: {'beyond' if net.fell or net.rose else 'within'} chance.",
        ]
    if control:
        ring = f", and the ring around it {_went(weighed.control_buffer)}" if weighed.control_buffer else ""
        said.append(f"What was expected comes from the control, {control}. It went {_went(weighed.control)}{ring}.")
    elif found.has_trend:
        said.append(f"What was expected comes from the rest of the jurisdiction, which went {_went(found.rest)}.")
    if before.days != after.days:
        said.append(f"The periods differ in length, and counts are scaled to the {after.days:,} days after.")
    return said


def _verdict(weighed: Weighed) -> str:
    if weighed.verdict == Verdict.MOVED:
        rest = "Taken together the two still fell." if weighed.net.fell else "Taken together there is no clear fall."
        return f"Crime moved: it fell in the target and rose in the streets around it. {rest}"
    if weighed.verdict == Verdict.NEITHER:
        if weighed.target.rose:
            return "Crime neither fell nor moved: it rose in the target, beyond chance."
        return (
            "Crime neither fell nor moved, as far as these counts can show: the change in the target is within chance."
        )
    if not weighed.buffer:
        return "Crime fell in the target. With no buffer, whether it moved was not examined."
    if weighed.buffer.fell:
        return "Crime fell in the target, and in the streets around it too."
    if weighed.net.fell:
        return "Crime fell in the target, with no sign that it moved to the streets around it."
    return "Crime fell in the target. The streets around it show no clear rise, but a move there cannot be ruled out."


def _effect(effect: Effect, is_beyond: bool = False) -> str:
    if not round(effect.estimate):
        return "That is about what was expected."
    chance = "beyond chance" if is_beyond or effect.fell or effect.rose else "within chance"
    return f"That is {abs(effect.estimate):,.0f} {'fewer' if effect.estimate < 0 else 'more'} than expected: {chance}."


def _went(counts: Counts) -> str:
    return f"from {counts.before:,} to {counts.after:,}"


def cautions(found: Evaluation, weighed: Weighed, control: str | None) -> list[str]:
    said = found.after.cells.unlike(found.before.cells)
    if found.target.before < FEW and weighed.verdict == Verdict.NEITHER:
        said.append(f"With {found.target.before} in the target beforehand, even a large fall would be within chance.")
    if not control and not found.has_trend:
        said.append("There are too few records elsewhere to show a trend, so the season could explain any change.")
    pairs = [("target", found.target, weighed.control), ("buffer", found.buffer, weighed.control_buffer)]
    for name, own, its in pairs if control else []:
        if its and max(own.before, its.before) > 2 * min(own.before, its.before) + 5:
            said.append(
                f"The {name} had {own.before:,} beforehand and its control {its.before:,}. A control of such a "
                "different size does not cancel a general trend. Choose a closer one, or none."
            )
    if weighed.target.fell:
        said += _after_a_spike(found)
    return said


def _after_a_spike(found: Evaluation) -> list[str]:
    """Operations are sent where crime has just peaked, and peaks pass by themselves."""
    earlier = periods.before(found.before.ends)
    if periods.sound(found.everywhere, earlier, like=found.before.ends[1]) != [earlier]:
        return []
    inputs = found.inputs
    target = cells.of(
        replace(inputs.selection, first=earlier[0], last=earlier[1]), inputs.clearance, found.grid
    ).counted
    others = Counts(found.counted([earlier]).counted - target, found.before.cells.counted - found.target.before)
    if not min(others) or not displacement.against_trend(Counts(target, found.target.before), others).rose:
        return []
    return [
        f"The target had {target:,} in the period before that ({periods.said(earlier)}), so the operation "
        "followed a spike. Spikes often fade by themselves."
    ]


def left_out(found: Evaluation) -> list[str]:
    said = recent.others(replace(found.inputs, selection=replace(found.inputs.selection, first=found.before.ends[0])))
    for name, period in (("before", found.before), ("after", found.after)):
        if missing := periods.days_in([period.asked]) - period.days:
            said.append(f"Left out of the period {name}: {missing:,} of its days, which have no complete data.")
    both = found.counted([*found.before.spans, *found.after.spans])
    return said + [f"In the whole jurisdiction, over both periods: {' '.join(both.notes())}"] * bool(both.notes())
