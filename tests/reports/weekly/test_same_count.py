"""The pack, the map, its table and the export count the same records."""

import re
from datetime import date, timedelta

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dmap.accounts.models import Clearance
from dmap.maps import described, listing
from dmap.maps.choices import Choice
from dmap.records import export
from dmap.reports.weekly import tally
from dmap.reports.weekly.scope import Scope


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    records=st.sampled_from(["incidents", "calls"]),
    layer=st.sampled_from(["districts", "beats", "tracts"]),
    restricted=st.booleans(),
    days_back=st.integers(7, 400),
    random=st.randoms(use_true_random=True),
)
def test_a_cell_of_the_pack_is_the_count_of_its_selection(
    demo, tmp_path, records, layer, restricted, days_back, random
):
    clearance = Clearance(restricted=restricted)
    scope = Scope.of({"records": records, "layer": layer}, clearance, date(2026, 6, 30) - timedelta(days_back))
    counted = tally.of(scope, scope.areas)
    for compared in counted.compared:
        [cell] = random.choices(counted.cells, compared.count.clip(0) ** 0.5 + 0.05)
        count, selection = compared.count[cell.row], scope.selection(compared.period, cell.area, cell.category)
        query = selection.query()

        on_map = re.match(r"[\d,]+", described.describe(query, clearance).notes[0])[0]
        in_table = listing.Part.parse(query, Choice.parse(query, clearance)).heading.split()[0]
        export.write(selection, clearance, tmp_path / "records.csv", float)
        exported = pl.read_csv(tmp_path / "records.csv", infer_schema=False)["count"].cast(int).sum()
        assert on_map == in_table == f"{exported:,}" == f"{count:,.0f}", selection
