"""The weekly pack on Milwaukee's real files."""

from datetime import date

import numpy as np
import polars as pl
from pypdf import PdfReader
from scipy import stats

from analysis import changes, periods
from tests.reference_data import reference


def test_the_fading_2023_file_announces_no_fall_in_crime(milwaukee_site, tmp_path):
    said = milwaukee_site.dmap("report", "weekly", "--out", tmp_path / "pack.xlsx")
    sheets = pl.read_excel(tmp_path / "pack.xlsx", sheet_id=0)
    assert "25 Jul to 31 Jul 2023" in said
    assert not sheets["Beyond chance"]["finding"].str.contains("▼").any()
    assert sheets["Comparison"]["change_on_before"][1].endswith("may be late reports")  # the city's 28 days
    assert set(sheets["Comparison"]["change_on_last_year"]) == {"no data"}  # the files have no 2022

    milwaukee_site.dmap("report", "weekly", "--set", "ending=2023-08-27", "--out", tmp_path / "faded.pdf")
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "faded.pdf").pages)
    assert "No data: 21 Aug to 27 Aug 2023" in text and "down from" not in text and "%, " not in text


def test_real_weeks_in_a_random_order_give_at_most_the_nominal_flags():
    """Shuffling whole weeks keeps St. Louis's bunching and its storms, and takes away every trend and season."""
    crimes = pl.read_csv(
        reference("st_louis") / "crimes_2008_2018.csv.gz",
        columns=["DateOccur", "Crime", "District"],
        infer_schema=False,
    )
    day = (pl.col("DateOccur").str.head(10).str.to_date("%m/%d/%Y", strict=False) - date(2015, 1, 1)).dt.total_days()
    crimes = crimes.select(day=day, kind=pl.col("Crime").str.zfill(6).str.head(2), district="District")
    cells = crimes.filter(pl.col("day").is_between(0, 727)).partition_by("kind", "district", maintain_order=True)
    weeks = np.array([np.bincount(cell["day"], minlength=728) for cell in cells]).reshape(len(cells), 104, 7)
    random, with_a_flag = np.random.default_rng(0), 0
    for _ in range(100):
        daily = weeks[:, random.permutation(104)].reshape(len(cells), -1)
        table = periods.compare(periods.History(daily, np.zeros(728, int), date(2016, 10, 15)))
        with_a_flag += any(baseline.flagged.any() for compared in table for baseline in compared.baselines.values())
    print(f"{len(cells)} cells: {with_a_flag} of 100 tables have a flag")
    assert len(cells) > 30 and with_a_flag <= stats.binom(100, changes.LEVEL).ppf(0.95)
