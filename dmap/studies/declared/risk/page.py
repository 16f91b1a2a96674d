"""What the result page needs besides the outputs."""

from dataclasses import replace
from typing import Any

import polars as pl

from dmap.outputs.kinds import Result, Table
from dmap.studies.declared.risk import pictures
from dmap.studies.naming import Names

MOST_LISTED = 8
PICTURES = ("risk_map", "area_risk", "time_trend", "standing_map", "exceedance_map", "tercile_map", "structure_map")
DIAGNOSTICS = ("parameters", "terms", "ladder", "sensitivity")
HEADINGS = {"sd": "SD", "mc_error": "Monte Carlo error", "rhat": "R-hat", "ess": "ESS"}
HEADINGS |= {f"sd_{term}": f"SD {term}" for term in "uvgd"}


def context(result: Result, names: Names) -> dict[str, Any]:
    tables = {one.name: one for one in result.outputs if isinstance(one, Table)}
    drawn = {one.name: one for one in result.outputs if not isinstance(one, Table)}
    found: dict[str, Any] = {
        "drawn": {name: names.output(drawn[name]) for name in PICTURES if name in drawn},
        "periods": pictures.periods_of(tables["risk"].frame),
        "diagnostics": [_headed(tables[name]) for name in DIAGNOSTICS if name in tables],
        # A callable, so that a template that shows no traces does not draw them.
        "traces": lambda: [pictures.trace(tables["draws"], name) for name in tables["parameters"].frame["parameter"]],
    }
    if standing := tables.get("areas"):
        verdicts = pictures.verdicts(standing.frame)
        found["areas"] = {area: names.area(area) for area in sorted(standing.frame["area"])}
        found["highest"] = standing.frame["area"][0]
        found["lists"] = [_listed(one, verdicts[one], names) for one in ("high", "rising") if one in verdicts]
    return found


def _headed(table: Table) -> Table:
    return replace(table, frame=table.frame.rename(HEADINGS, strict=False))


def _listed(verdict: str, areas: pl.DataFrame, names: Names) -> dict[str, Any]:
    rows = []
    for row in areas.head(MOST_LISTED).iter_rows(named=True):
        if verdict == "high":
            figures = [pictures.figure(row[name]) for name in ("risk", "lower", "upper")]
            also = row.get("trend", "unclear")
        else:
            figures = [f"{row[name] - 1:+.0%}" for name in ("change", "change_lower", "change_upper")]
            also = row["level"]
        rows.append(
            (
                row["area"],
                names.area(row["area"]),
                *figures,
                row["observed"],
                "" if also in ("unclear", "mixed") else also,
            )
        )
    return {"verdict": verdict, "count": len(areas), "rows": rows, "more": len(areas) - len(rows)}
