"""A finished study: kept beside its run, and turned into files for the command and for downloads alike."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, cast

from django.core.files.storage import default_storage

from dmap.jobs.models import Run
from dmap.outputs import drawing, files
from dmap.outputs.kinds import Chart, Grid, Result, Table
from dmap.outputs.maps import Map
from dmap.phrases import INVENTED
from dmap.studies.naming import Names

KEPT_AS = "result.json"


def save(run: Run, result: Result) -> None:
    with files.whole(files.of_run(run, KEPT_AS)) as draft:
        draft.write_text(json.dumps(result.to_json(), allow_nan=False))


def load(run: Run) -> Result:
    with default_storage.open(run.file_name(KEPT_AS)) as file:
        return Result.from_json(json.load(file))


def summary(run: Run, result: Result) -> dict[str, Any]:
    return {
        "analysis": run.parameters["study"],
        "selection": run.outputs["selection"],
        "invented": run.outputs["invented"],
        "findings": result.findings.says,
        "cautions": result.findings.cautions,
        "left_out": result.findings.left_out,
        "coverage": run.outputs["coverage"],
        "complete_through": run.outputs["complete_through"],
        "figures": result.findings.figures,
        "parameters": run.parameters["set"],
        **{name: getattr(run, name) for name in ("seed", "version", "revisions")},
        "run": run.id,
    }


def writers(
    run: Run, result: Result, table_endings: tuple[str, ...] = (".csv",)
) -> dict[str, Callable[[Path], object]]:
    """By file name, what writes each of the result's files."""
    caption = [f"{run.outputs['selection']}.", *run.outputs["coverage"], *result.findings.left_out]

    def picture(output: Chart | Grid | Map, path: Path) -> None:
        needs_label = run.outputs["invented"] and not isinstance(output, Map)  # a map labels itself
        names = Names.of(run)
        said = [*[INVENTED] * needs_label, *map(names.text, caption)]
        path.write_bytes(drawing.png(cast(Chart | Grid | Map, names.output(output)), said))

    made: dict[str, Callable[[Path], object]] = {}
    for output in result.outputs:
        if isinstance(output, Table):
            made |= {output.name + ending: partial(files.write_table, output.frame) for ending in table_endings}
        else:
            made[f"{output.name}.png"] = partial(picture, output)
    listed = {"files": [name for name in made if not name.endswith(".xlsx")]}
    text = json.dumps(summary(run, result) | listed, indent=2, ensure_ascii=False) + "\n"
    return made | {"summary.json": lambda path: path.write_text(text, encoding="utf-8")}


def write_folder(run: Run, folder: Path) -> None:
    """No file takes its place until all have been made, so a failure cannot leave two runs mixed."""
    with ExitStack() as drafts:
        for name, write in writers(run, load(run)).items():
            write(drafts.enter_context(files.whole(folder / name)))
