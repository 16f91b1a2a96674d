"""The rows that dispatch and the records office keep about a batch of events."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dmap.demo.city import town as uses
from dmap.demo.city.dice import Dice
from dmap.demo.city.events import DAY_S, KEYS_PER_DAY, on_the_clock
from dmap.demo.city.kinds import KINDS, trait
from dmap.demo.city.names import person_names

GENERATION_DAYS = 5113  # 14 years: each home has one resident aged 12 to 25, one aged 26 to 39, and so on
YOUNGEST_DAYS = 4383
ADULT_DAYS = 6575
PREMISES = {uses.HOUSE: "Residence", uses.FLATS: "Apartment", uses.SHOP: "Store", uses.BAR: "Bar"}


def _serial(prefix: str) -> pl.Expr:
    day = (pl.col("key") // KEYS_PER_DAY).cast(pl.Date)
    year_and_day = (day.dt.year() % 100 * 1000 + day.dt.ordinal_day()).cast(str).str.zfill(5)
    return pl.concat_str(
        pl.lit(prefix), year_and_day, pl.lit("-"), (pl.col("key") % KEYS_PER_DAY).cast(str).str.zfill(5)
    )


CALL_NUMBER, CASE_NUMBER, ARREST_NUMBER = _serial("P"), _serial("R"), _serial("A")


def clock(column: str) -> pl.Expr:
    return (pl.col(column) * 1000).cast(pl.Datetime("ms"))


def _named(name: str, kind: NDArray) -> pl.Series:
    return pl.Series([getattr(each, name) for each in KINDS], dtype=pl.String).gather(kind)


def _one_of(dice: Dice, purpose: str, odds: dict[str, float]) -> pl.Series:
    return pl.Series(list(odds)).gather(dice.weighted(purpose, list(odds.values())))


@dataclass(frozen=True)
class Paperwork:
    seed: int
    lots: pl.DataFrame
    home_weights: NDArray
    end_s: int  # follow-up work from this time on has not happened yet

    def tables(self, events: pl.DataFrame) -> dict[str, pl.DataFrame]:
        cases = self._cases(events.filter("has_case"))
        return {
            "calls": self._calls(events.filter("has_call")),
            "incidents": self._incidents(cases),
            "arrests": self._arrests(cases),
            "persons": self._persons(cases),
        }

    def _calls(self, events: pl.DataFrame) -> pl.DataFrame:
        dice, kind = Dice(self.seed, events["key"].to_numpy()), events["kind"].to_numpy()
        outcomes = {"Advised": 4, "Gone On Arrival": 2, "Unfounded": 1, "No Action Needed": 3.0}
        return events.select(
            CALL_NUMBER.alias("Call Number"),
            clock("reported").alias("Received"),
            _named("call", kind).alias("Call Type"),
            pl.col("text").alias("Address"),
            pl.col("beat").alias("Beat"),
            pl.when("has_case")
            .then(pl.lit("Report Taken"))
            .when(pl.Series(trait("initiator")[kind] == "citizen"))
            .then(_one_of(dice, "outcome", outcomes))
            .otherwise(pl.lit("Completed"))
            .alias("Disposition"),
            pl.when("has_case").then(CASE_NUMBER).alias("Case Number"),
        )

    def _cases(self, events: pl.DataFrame) -> pl.DataFrame:
        dice, kind = Dice(self.seed, events["key"].to_numpy()), events["kind"].to_numpy()
        reported, lot = events["reported"].to_numpy(), events["lot"].to_numpy()
        day = reported // DAY_S
        at_home = (trait("ground") == "homes")[kind]
        victim_home = np.where(at_home, lot, dice.weighted("victim", self.home_weights))
        victim, victim_born = self._resident(victim_home, dice.weighted("victim age", [2, 4, 3, 2, 1]), day)
        # Raising the weights makes a few people account for many arrests.
        suspect_home = dice.weighted("suspect", self.home_weights**2)
        suspect_home = np.where((trait("call") == "Domestic Dispute")[kind], lot, suspect_home)
        suspect, suspect_born = self._resident(suspect_home, dice.weighted("suspect age", [4, 5, 2, 1]), day)
        witness_home = dice.weighted("witness", self.home_weights**0.5)
        witness, witness_born = self._resident(witness_home, 1 + dice.below("witness age", 4), day)

        has_victim = trait("victim")[kind]
        arrested = dice.chance("arrest", trait("arrested")[kind]) & (suspect != victim)
        has_suspect = arrested | (dice.chance("named", 0.12) & (suspect != victim))
        minor_suspect = has_suspect & (day - suspect_born < ADULT_DAYS)
        weapons = {"Handgun": 6, "Knife": 3, "Blunt Object": 1.5}
        outdoors = pl.col("form").is_in(["intersection", "block"])
        return events.with_columns(
            case=CASE_NUMBER,
            offense=_named("offense", kind),
            second=pl.when(pl.Series(dice.chance("second", 0.2))).then(_named("second_offense", kind)),
            windowed=trait("window_h")[kind] > 0,
            weapon=pl.when(pl.Series(dice.chance("armed", trait("armed")[kind]))).then(
                pl.when(_named("call", kind).is_in(["Shooting", "Shots Fired"]))
                .then(pl.lit("Handgun"))
                .otherwise(_one_of(dice, "weapon", weapons))
            ),
            premise=pl.when(outdoors).then(pl.lit("Street")).otherwise(pl.col("use").replace(PREMISES)),
            arrested=arrested,
            arrested_at=on_the_clock(reported + 300 + dice.below("arrest delay", 5400)),
            supplemented=dice.chance("supplement", 0.07),
            supplemented_at=on_the_clock(reported + 3600 + dice.below("supplement delay", 14 * DAY_S)),
            juvenile=minor_suspect | (has_victim & (day - victim_born < ADULT_DAYS)),
            minor_suspect=minor_suspect,
            victim=pl.when(pl.Series(has_victim)).then(pl.Series(victim)),
            suspect=pl.when(pl.Series(has_suspect)).then(pl.Series(suspect)),
            witness=pl.when(pl.Series(dice.chance("seen", 0.15) & (witness != victim) & (witness != suspect))).then(
                pl.Series(witness)
            ),
            victim_born=victim_born,
            suspect_born=suspect_born,
            witness_born=witness_born,
        )

    def _resident(self, home: NDArray, age_group: NDArray, day: NDArray) -> tuple[NDArray, NDArray]:
        """The id and the birthday of whoever is in that age group at that home on that day."""
        phase = Dice(self.seed, home).below("generation", GENERATION_DAYS)
        generation = (day - phase) // GENERATION_DAYS - age_group
        return home * 100 + generation % 100, phase + generation * GENERATION_DAYS - YOUNGEST_DAYS

    def _incidents(self, cases: pl.DataFrame) -> pl.DataFrame:
        """A row for each offence, and one with no address for a supplemental report."""
        reports = cases.with_columns(type=pl.lit("Offense"))
        supplements = reports.filter("supplemented", pl.col("supplemented_at") < self.end_s).with_columns(
            type=pl.lit("Supplemental"),
            reported="supplemented_at",
            text=pl.lit(None, pl.String),
            beat=pl.lit(None, pl.String),
        )
        return (
            pl.concat([_each_offense(reports), supplements])
            .sort("reported", "key", maintain_order=True)
            .select(
                pl.col("case").alias("Case Number"),
                pl.col("type").alias("Report Type"),
                pl.col("offense").alias("Offense"),
                clock("start").dt.truncate("1m").alias("Occurred From"),
                pl.when("windowed").then(clock("end").dt.truncate("1m")).alias("Occurred To"),
                clock("reported").alias("Reported"),
                pl.col("text").alias("Address"),
                pl.col("beat").alias("Beat"),
                pl.col("premise").alias("Premise"),
                pl.col("weapon").alias("Weapon"),
                _yes_no("juvenile").alias("Juvenile"),
                pl.when("arrested").then(pl.lit("Cleared By Arrest")).otherwise(pl.lit("Open")).alias("Disposition"),
            )
        )

    def _arrests(self, cases: pl.DataFrame) -> pl.DataFrame:
        """A row for each charge. An arrest is dated on its case's day, so that no case is cleared by a future one."""
        last_second = (pl.col("reported") // DAY_S + 1) * DAY_S - 1
        made = cases.filter("arrested").with_columns(arrested_at=pl.min_horizontal("arrested_at", last_second))
        return (
            _each_offense(made)
            .sort("arrested_at", "key", maintain_order=True)
            .select(
                ARREST_NUMBER.alias("Arrest Number"),
                pl.col("case").alias("Case Number"),
                clock("arrested_at").alias("Arrest Date"),
                pl.col("offense").alias("Charge"),
                pl.col("text").alias("Address"),
                pl.col("beat").alias("Beat"),
                _person_id("suspect").alias("Person ID"),
                _yes_no("minor_suspect").alias("Juvenile"),
            )
        )

    def _persons(self, cases: pl.DataFrame) -> pl.DataFrame:
        roles = {
            "victim": pl.lit("Victim"),
            "suspect": pl.when("arrested").then(pl.lit("Arrestee")).otherwise(pl.lit("Suspect")),
            "witness": pl.lit("Witness"),
        }
        people = pl.concat(
            cases.drop_nulls(who).select("key", "case", person=who, born=f"{who}_born", role=role)
            for who, role in roles.items()
        ).sort("key", maintain_order=True)
        person = people["person"].to_numpy()
        return people.select(
            _person_id("person").alias("Person ID"),
            pl.col("case").alias("Case Number"),
            person_names(Dice(self.seed, person)).alias("Name"),
            pl.col("born").cast(pl.Date).alias("Birth Date"),
            pl.col("role").alias("Role"),
            self.lots["address"].gather(person // 100).str.to_uppercase().alias("Home Address"),
        )


def _each_offense(cases: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([cases, cases.drop_nulls("second").with_columns(offense="second")])


def _yes_no(column: str) -> pl.Expr:
    return pl.when(column).then(pl.lit("Y")).otherwise(pl.lit("N"))


def _person_id(column: str) -> pl.Expr:
    return "N" + pl.col(column).cast(str).str.zfill(8)
