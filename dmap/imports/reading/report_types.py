"""An incident file may hold arrest and supplemental reports too, and those are no further crimes."""

import polars as pl

_ARREST = r"(?i)arrest|booking"
_SUPPLEMENT = r"(?i)\bsupp|follow.?up|addend"
_OFFENCE = r"(?i)offen[cs]e|incident|crime"


def kind_of(said: pl.Expr) -> pl.Expr:
    return (
        pl.when(said.str.contains(_SUPPLEMENT))
        .then(pl.lit("supplements"))
        .when(said.str.contains(_ARREST) & ~said.str.contains(_OFFENCE))
        .then(pl.lit("arrests"))
        .otherwise(pl.lit("incidents"))
    )
