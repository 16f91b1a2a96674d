"""How a dispatcher writes down where an event was, and the point that the words really mean."""

import numpy as np
import polars as pl

from dmap.demo.city.dice import Dice
from dmap.demo.city.kinds import trait
from dmap.demo.city.names import mistype
from dmap.demo.city.town import Town

SPELT_OUT = {
    "Ave": "Avenue",
    "Blvd": "Boulevard",
    "Ct": "Court",
    "Dr": "Drive",
    "Ln": "Lane",
    "Pkwy": "Parkway",
    "Pl": "Place",
    "Rd": "Road",
    "St": "Street",
    "Ter": "Terrace",
}
UNKNOWN = ["UNKNOWN", "NO LOCATION ENTERED", "UNKNOWN LOCATION", None]


def address_book(seed: int, town: Town) -> pl.DataFrame:
    """For each lot, the parts that its addresses are written from."""
    rng = np.random.default_rng([seed, 3])
    names = town.network.segments["name"].unique(maintain_order=True).to_list()
    real = set(names)
    typos = [name if (typo := mistype(name, rng)) in real else typo for name in names for _ in range(3)]
    lots = town.lots
    which = lots["name"].replace_strict(names, range(len(names))).to_numpy() * 3 + rng.integers(3, size=len(lots))
    corner = town.corners[lots["corner"]].select("first", "second", corner_x="x", corner_y="y")
    return (
        lots.select(
            "number", "direction", "name", "suffix", "label", "address", "place", "units", "beat", "use", "x", "y"
        )
        .hstack(corner)
        .with_columns(typo=pl.Series(typos).gather(which), spelt=pl.col("suffix").replace(SPELT_OUT))
    )


def write_down(seed: int, book: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Add `text`, its `form`, the true `x` and `y`, and the lot's `address`, `beat` and `use`."""
    dice, kind = Dice(seed, events["key"].to_numpy()), events["kind"].to_numpy()
    ground = trait("ground")
    outdoors = np.isin(ground, ["streets", "hot spot", "warning", "market"])[kind]
    anywhere = ~np.isin(ground, ["station", "nuisance bar"])[kind]

    def chance(form: str, probability: np.ndarray | float) -> pl.Expr:
        return pl.lit(pl.Series(dice.chance(form, probability)))

    def one_of(purpose: str, words: list) -> pl.Expr:
        return pl.lit(pl.Series(words).gather(dice.below(purpose, len(words))))

    def street(name: str, suffix: str) -> pl.Expr:
        prefix = pl.when(pl.col("direction") != "").then("direction")
        return pl.concat_str("number", prefix, name, suffix, separator=" ", ignore_nulls=True)

    flat = (pl.lit(pl.Series(dice.uniform("flat"))) * pl.col("units")).cast(int) + 1
    # The first form that applies is used.
    forms = {
        "unknown": (chance("unknown", 0.006 * anywhere), one_of("blank", UNKNOWN)),
        "place": (pl.col("place").is_not_null() & chance("place", 0.25 * anywhere + 0.05), pl.col("place")),
        "intersection": (
            pl.col("first").is_not_null() & chance("corner", 0.3 * outdoors),
            pl.when(chance("order", 0.5))
            .then(pl.concat_str("first", one_of("and", [" / ", " & ", "/", " AND "]), "second"))
            .otherwise(pl.format("{} / {}", "second", "first")),
        ),
        "block": (
            chance("block", 0.1 * outdoors),
            pl.concat_str(pl.col("number") // 100, one_of("hundred", ["00 BLK ", "00 BLOCK ", "XX "]), "label"),
        ),
        "unit": (
            (pl.col("units") > 1) & chance("unit", 0.6 * ~outdoors),
            pl.concat_str("address", one_of("apt", [" APT ", " #", " UNIT "]), flat),
        ),
        "mistyped": ((pl.col("typo") != pl.col("name")) & chance("typo", 0.04 * anywhere), street("typo", "suffix")),
        "spelt out": (chance("spelt", 0.05 * anywhere), street("name", "spelt")),
    }
    form, text = pl.lit("exact"), pl.col("address")
    for name, (applies, words) in reversed(forms.items()):
        form = pl.when(applies).then(pl.lit(name)).otherwise(form)
        text = pl.when(applies).then(words).otherwise(text)
    at_corner = pl.col("form") == "intersection"
    written = (
        book[events["lot"]]
        .with_columns(form=form, text=text.str.to_uppercase())
        .select(
            "form",
            "text",
            "address",
            "use",
            beat=pl.when(pl.col("form") != "unknown").then("beat"),
            x=pl.when(at_corner).then("corner_x").otherwise("x"),
            y=pl.when(at_corner).then("corner_y").otherwise("y"),
        )
    )
    return events.hstack(written)
