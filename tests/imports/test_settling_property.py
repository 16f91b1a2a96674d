"""Only the cases and days that a change touches are worked out again. That must give what working out all would."""

import random
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import F

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.imports import merging
from dmap.records import cases, categories, coverage, mapping
from dmap.records.models import Batch, Category, Code, Coverage, DayCount, Person, Record, Source

CASES = [f"24-77000{number}" for number in range(6)]
OFFENCES = ("THEFT", "THEFT", "THEFT", "ARSON", "ARSON", "ROBBERY", "RAPE")
NAMES = ("Ann Example", "Bob Sample", "Cy Specimen", "Di Instance")


def ago(days):
    return Agency.current().today - timedelta(days)


def derived():
    tables = [
        Record.objects.values_list("id", "restricted", "location"),
        Record.objects.visible_to(Clearance()).values_list("id"),
        Person.objects.values_list("id", "restricted"),
        DayCount.objects.values_list("source", "kind", "day", "lag", "records"),
        Coverage.objects.values_list("source", "kind", "month", "records", "state"),
        Source.objects.values_list("id", "covered_from", "proposed_through", "gaps"),
    ]
    return [sorted(map(repr, rows)) for rows in tables]


def from_scratch():
    with transaction.atomic():
        Record.objects.update(restricted=F("flagged"))
        Record.objects.exclude(blank_location=None).update(location=F("blank_location"))
        Person.objects.update(restricted=False)
        DayCount.objects.all().delete()
        categories.refresh()
        cases.refresh()
        for source in Source.objects.filter(kind__in=Record.Kind.values):
            coverage.refresh(source, Agency.current().today)
        found = derived()
        transaction.set_rollback(True)
    return found


class Changes:
    """Few ids, cases and days, so that records keep moving between them."""

    def __init__(self, dice, dmap, load):
        self.dice, self.dmap, self.load = dice, dmap, load

    def records(self, *flags):
        pick, kind = self.dice.choice, self.dice.choice(["calls", "incidents", "incidents", "arrests"])
        text = "id,case,start,reported,category,address,restricted\n"
        for key in self.dice.sample("ABCDEFGH", 5):
            days = pick([2, 5, 9, 40, 41, 70])
            place, flag = pick(["", "100 OAK ST", "300 ELM ST"]), pick("NNNNNNNNNNY")
            times = f"{ago(days)} 10:00,{ago(days - pick([0, 1]))} 11:00"
            text += f"{key},{pick([*CASES, ''])},{times},{pick(OFFENCES)},{place},{flag}\n"
        columns = [f"--column={name}={name}" for name in text.partition("\n")[0].split(",")]
        self.load(text, *columns, "--yes", "--as-of", ago(pick([0, 0, 1])), *flags, kind=kind)

    def replace(self):
        self.records("--replace", ago(self.dice.choice([9, 41, 70])), ago(self.dice.choice([2, 9])))

    def persons(self):
        """Some come of age between the days of the records, so that a case's earliest report decides."""
        ages = [30 * 365, 30 * 365, 3000, 6575 + 7, 6575 + 20, 6575 + 55]
        rows = (f"{self.dice.choice(CASES)},{name},{ago(self.dice.choice(ages))},Victim\n" for name in NAMES)
        self.load("Case Number,Name,Birth Date,Role\n" + "".join(rows), "--yes", kind="persons")

    def undo(self):
        live = Batch.objects.filter(status=Batch.Status.LIVE, kind__in=[*Record.Kind.values, "persons"])
        if live:
            self.dmap("undo", self.dice.choice(live).id)

    def remap(self):
        code = self.dice.choice(Code.objects.order_by("id"))
        category = Category.objects.get(name=self.dice.choice(["Theft", "Other sex crime"]))
        with mapping.editing():
            change = mapping.Change(code.source_id, code.text, category)
            mapping.change_codes([change], Actor.system())

    def seal(self):
        what = ["case", self.dice.choice(CASES)]
        if (persons := Person.objects.order_by("key")) and self.dice.random() < 0.7:
            person = self.dice.choice(persons)
            what = ["person", person.name, "--born", person.birth_date]
        self.dmap("seal", *what, "--order", "Order 1", "--yes")

    def expire(self):
        kind, days = self.dice.choice(["calls", "incidents", "persons"]), self.dice.choice([30, 60])
        self.dmap("retention", "--set", f"{kind}={days}d", "--yes", "--apply")


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_changes_leaves_what_a_full_refresh_gives(town, dmap, load, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(merging, "MOST_CASES_LISTED", 4)
    else:
        monkeypatch.setattr(cases, "FEW", 10)
    dice = random.Random(seed)
    changes = Changes(dice, dmap, load)
    later = ["records"] * 4 + ["replace", "persons", "undo"] * 2 + ["remap", "seal", "expire"]
    for step in ["records", "persons", "records", *dice.sample(later, len(later))]:
        try:
            getattr(changes, step)()
        except Refusal as refusal:
            assert "Every row" in str(refusal)
        assert derived() == from_scratch(), step


def test_a_case_with_no_date_is_released_by_the_daily_run_once_its_child_is_grown(town, dmap, load):
    load(f"Case Number,Name,Birth Date,Role\nC1,Kit Young,{ago(3000)},Victim\n", kind="persons")
    assert Person.objects.get().restricted
    Person.objects.update(birth_date=ago(7000))  # as if the years had passed
    dmap("retention", "--apply")
    assert not Person.objects.get().restricted
