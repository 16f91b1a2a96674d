from typing import Any

from dmap.accounts import audit
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.jobs.kinds import Work, job
from dmap.maps import downloads
from dmap.outputs import files


@job("layer", role=Role.ANALYST, queue="quick")
def export_layer(work: Work) -> dict[str, Any]:
    """Takes the `name` of a geobase layer and the `ending` of its file."""
    run, name, ending = work.run, work.run.parameters["name"], work.run.parameters["ending"]
    work.progress(0, "Writing the layer")
    table, download = downloads.geobase_layer(name), f"{'invented-' * Agency.current().is_demo}layer-{run.id}.{ending}"
    downloads.write(table, files.of_run(run, download))
    audit.log(run.actor, "export", f"run {run.id}: layer as {ending}", text=name)
    return {"download": download, "rows": table.height, "summary": f"Exported {table.height:,} features."}
