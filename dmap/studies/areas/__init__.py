"""The one table of areas that regression, the adaptive filters and the risk model are fitted to.

class Form(AreaForm): ...                    # layer, x, exposure, the neighbour rule; or table, edges and area
table = build(inputs, period="year").complete()
table.y, table.exposure, table.variables     # arrays by area and period
table.graph, table.left_out, table.cautions
showing.choropleth(table, ...), showing.neighbour_outputs(table)
"""

from dmap.studies.areas import ready, stored
from dmap.studies.areas.form import AreaForm
from dmap.studies.areas.table import AreaTable, Period
from dmap.studies.declaration import Inputs

__all__ = ["AreaForm", "AreaTable", "Period", "build"]


def build(inputs: Inputs, *, y: str = "", exposure: str | None = None, period: str = "") -> AreaTable:
    """From an `AreaForm`'s values. `exposure` is the form's unless it is given.

    For a ready table the three arguments name its columns. For a layer, `y` is a variable to explain in place of the
    Selection's count, and `period` is one of `stored.PERIODS`, or blank for one column that holds all of its dates.
    """
    exposure = inputs.values["exposure"] if exposure is None else exposure
    if inputs.values["table"]:
        return ready.build(inputs.values, y, exposure, period)
    return stored.build(inputs, y, exposure, period)
