"""After any run of imports and undos, the data is what a plain dictionary model of the remaining files gives."""

import random
from collections import Counter
from datetime import date

import pytest

from dmap.imports import staging
from dmap.records import categories
from dmap.records.models import Record, Version

OFFENCES = ("THEFT", "ARSON", "ROBBERY")


def random_file(dice):
    """Few ids, days and places, so that files collide. A row with no id is known only by what it says."""
    rows = []
    for key in dice.sample("ABCDEFGH", dice.randint(2, 5)):
        day, number = dice.randint(1, 4), dice.choice((100, 300))
        rows += [(key, day, offence, number) for offence in dice.sample(OFFENCES, dice.randint(1, 2))]
    rows += [("", dice.randint(1, 2), "THEFT", 100) for _ in range(dice.randint(0, 3))]
    dice.shuffle(rows)
    replaces = sorted(dice.choices(range(1, 5), k=2)) if dice.random() < 0.3 else None
    return {"rows": rows, "as_of": dice.randint(10, 13), "replaces": replaces}


def modelled(files):
    state = {}
    for file in sorted(files, key=lambda one: one["as_of"]):  # stable, so the later import wins a tie
        if file["replaces"]:
            first, last = file["replaces"]
            state = {key: value for key, value in state.items() if not first <= value[0] <= last}
        seen, records = Counter(), {}
        for key, day, offence, number in file["rows"]:
            seen[day] += not key
            records.setdefault(key or (day, seen[day]), (day, number, set()))[2].add(offence)
        state |= records
    return sorted(
        (key if isinstance(key, str) else "", day, number, sorted(codes)) for key, (day, number, codes) in state.items()
    )


def stored():
    records = list(Record.objects.select_related("location"))
    codes = categories.describe(record.codeset_id for record in records)
    return sorted(
        (
            "" if record.key.startswith(staging.NO_ID) else record.key,
            record.local_date.day,
            int(record.location.address[:3]),
            sorted(codes[record.codeset_id].codes),
        )
        for record in records
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_imports_and_undos(town, dmap, load, monkeypatch, seed):
    monkeypatch.setattr(staging, "ROWS_PER_PART", 3 if seed % 2 else 1000)
    dice, live = random.Random(seed), {}

    def add():
        file = random_file(dice)
        text = "".join(
            f"{key},2024-05-0{day} 10:00,{offence},{number} OAK ST\n" for key, day, offence, number in file["rows"]
        )
        flags = ["--column", "id=Id", "--column", "case=", "--yes", "--as-of", date(2024, 5, file["as_of"])]
        if file["replaces"]:
            flags += ["--replace", *(date(2024, 5, day) for day in file["replaces"])]
        before = Record.objects.count()
        counts = load("Id,Date,Offense,Address\n" + text, *flags)
        assert Record.objects.count() == before + counts["added"] - counts["removed"]
        live[counts["imports"][0]] = file

    for step in [*dice.choices(["add", "add", "undo"], k=10), *["undo"] * 10]:
        if step == "add":
            add()
        elif live:
            live.pop(chosen := dice.choice(list(live)))
            dmap("undo", chosen)
        assert stored() == modelled(live.values())
        assert set(Version.objects.values_list("batch", flat=True)) <= live.keys()
    assert not Record.objects.exists() and not Version.objects.exists()
