"""Expected values are worked by hand from the few rows in each test."""

import pytest

from dmap.errors import Refusal
from dmap.records import categories
from dmap.records.models import Batch, Record, Source, Version

HEAD = "Incident Number,Date,Offense,Address\n"
MAY = HEAD + "7,2024-05-03 10:00,THEFT,100 OAK ST\n8,2024-05-20 11:00,BURGLARY,102 OAK ST\n"
JUNE = HEAD + "7,2024-05-03 10:00,ROBBERY,100 OAK ST\n9,2024-06-20 12:00,ARSON,300 ELM ST\n"


def some(counts, *names):
    return tuple(counts[name] for name in names)


def test_ten_rows_with_a_bad_date_and_two_unknown_addresses(town, dmap, tmp_path, load):
    rows = [f"{n},2024-05-1{n} 10:00,THEFT,{100 + 2 * n} OAK ST" for n in range(7)]
    rows += [
        "7,2024-05-17 10:00,THEFT,UNKNOWN",
        "8,2024-05-18 10:00,THEFT,5 NOWHERE RD",
        "9,2024-02-31 10:00,THEFT,100 OAK ST",
    ]
    counts = load(HEAD + "\n".join(rows), "--rejected", tmp_path / "rejected.csv")
    assert some(counts, "read", "added", "located", "unlocated", "rejected") == (10, 9, 7, 2, 1)
    assert Record.objects.filter(location__lon=None).count() == 2
    header, row = (tmp_path / "rejected.csv").read_text(encoding="utf-8-sig").splitlines()
    assert header.startswith("Incident Number,Date,Offense,Address,")
    assert row.startswith("9,2024-02-31 10:00,THEFT,100 OAK ST,11,") and "Correct it" in row


def test_the_same_file_twice_doubles_nothing(town, load):
    load(MAY)
    assert some(load(MAY), "added", "updated", "unchanged") == (0, 0, 2)
    assert (Record.objects.count(), Version.objects.count()) == (2, 0)


def test_a_later_file_corrects_and_undoing_it_restores(town, dmap, load, exported):
    load(MAY)
    record_id = Record.objects.get(key="7").id
    june = load(JUNE)
    assert some(june, "added", "updated") == (1, 1)
    assert exported("id", "codes") == [("7", "ROBBERY"), ("8", "BURGLARY"), ("9", "ARSON")]
    assert Record.objects.get(key="7").id == record_id
    earlier = Version.objects.get()
    assert categories.describe([earlier.codeset_id])[earlier.codeset_id].codes == ["THEFT"]
    dmap("undo", *june["imports"])
    assert exported("id", "codes") == [("7", "THEFT"), ("8", "BURGLARY")]
    assert not Version.objects.exists()


def test_undoing_the_earlier_file_leaves_the_case_as_the_later_has_it(town, dmap, load, exported):
    load(MAY, name="may.csv")
    load(JUNE)
    dmap("undo", "may.csv")
    assert exported("id", "codes") == [("7", "ROBBERY"), ("9", "ARSON")]
    with pytest.raises(Refusal, match="does not name one import"):
        dmap("undo", "may.csv")


def test_an_older_file_does_not_overwrite_unasked(town, load, exported):
    load(JUNE)
    may = load(MAY)
    assert some(may, "added", "updated", "unchanged") == (1, 0, 1)
    assert "--as-of" in " ".join(Batch.objects.get(id=may["imports"][0]).report["warnings"])
    assert ("7", "ROBBERY") in exported("id", "codes")
    assert load(MAY, "--as-of", "2024-07-01")["updated"] == 1
    assert ("7", "THEFT") in exported("id", "codes")


def test_sending_a_file_again_does_not_reverse_its_correction(town, load, exported):
    load(MAY)
    load(MAY.replace("THEFT", "ROBBERY"))
    assert load(MAY)["updated"] == 0
    assert ("7", "ROBBERY") in exported("id", "codes")


def test_one_late_report_replaces_nothing(town, load):
    load(HEAD + "1,2009-01-05 10:00,THEFT,100 OAK ST\n2,2015-01-05 10:00,THEFT,100 OAK ST\n")
    assert load(HEAD + "3,2009-01-01 10:00,THEFT,100 OAK ST\n4,2024-06-01 10:00,THEFT,100 OAK ST\n")["removed"] == 0
    assert Record.objects.count() == 4


def test_a_row_that_cannot_be_read_does_not_quietly_remove_its_record(town, load):
    rows = [f"{n},2024-05-{n % 28 + 1:02} 10:00,THEFT,100 OAK ST\n" for n in range(40)]
    load(HEAD + "".join(rows))
    with pytest.raises(Refusal, match="remove 1 record, and the file has 1 bad row"):
        load(HEAD + "".join(rows[1:]) + "0,soon,THEFT,100 OAK ST\n", "--replace", "2024-05-01", "2024-05-31")
    assert Record.objects.count() == 40


def test_a_stated_range_is_replaced_and_a_large_removal_waits(town, dmap, load, exported):
    rows = [f"{n},2024-05-{n % 28 + 1:02} 10:00,THEFT,100 OAK ST\n" for n in range(40)]
    load(HEAD + "".join(rows) + "99,2024-04-30 23:59,THEFT,100 OAK ST\n")
    may = ("--replace", "2024-05-01", "2024-05-31")
    assert load(HEAD + "".join(rows[2:]), *may)["removed"] == 2  # exactly 5%
    with pytest.raises(Refusal, match="remove 8 of the 38 records"):
        load(HEAD + "".join(rows[10:]), *may)
    assert Record.objects.count() == 39
    confirmed = load(HEAD + "".join(rows[10:]), *may, "--yes")
    assert exported("id") == sorted([*map(str, range(10, 40)), "99"])
    dmap("undo", *confirmed["imports"])
    assert Record.objects.count() == 39


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_status_rows_make_one_call_with_its_first_and_final_type(town, load, order):
    rows = [
        "5,2024-05-03 10:00,NOISE,100 OAK ST,Service in Progress\n",
        "5,2024-05-03 10:00,SHOOTING,104 OAK ST,Cleared by Arrest\n",
        "6,2024-05-03 11:00,ALARM,100 OAK ST,False Alarm\n",
    ]
    counts = load("Call Number,Date,Nature of Call,Address,Status\n" + "".join(rows[i] for i in order), kind="calls")
    assert some(counts, "added", "duplicate") == (2, 1)
    call = Record.objects.get(key="5")
    codes = categories.describe([call.codeset_id])[call.codeset_id]
    assert (call.disposition, call.location.address, call.parts, call.weight) == (
        "Cleared by Arrest",
        "104 OAK ST",
        2,
        1,
    )
    assert (codes.codes, codes.earlier) == (["SHOOTING"], ["NOISE"])


def test_several_offences_count_once_and_are_found_by_each(town, load, exported):
    load(MAY + "7,2024-05-03 10:00,ARSON,100 OAK ST\n7,2024-05-03 10:00,THEFT,100 OAK ST\n")
    assert exported("id") == ["7", "8"]
    assert exported("id", category="arson") == exported("id", category="THEFT") == ["7"]


def test_identical_rows_with_no_id_stay_two(town, load):
    text = "Date,Offense,Address\n" + "2024-05-03 10:00,THEFT,100 OAK ST\n" * 2
    assert load(text)["added"] == 2
    assert load(text)["unchanged"] == 2
    assert load(text + "2024-05-03 10:00,THEFT,100 OAK ST\n")["added"] == 1
    assert Record.objects.count() == 3


def test_the_same_file_read_another_way_is_not_stored_again(town, load):
    load(MAY)
    with pytest.raises(Refusal, match="stored a second time"):
        load(MAY, "--column", "id=", "--column", "case=")
    assert Record.objects.count() == 2


def test_counts_sum_across_files_and_unmatched_retractions_stay_negative(town, load):
    head = "Complaint,Date,Offense,Address,Count\n"
    first = head + (
        "A,2024-05-03 10:00,THEFT,100 OAK ST,1\nB,2024-05-04 10:00,THEFT,100 OAK ST,1\n"
        ",2024-05-05 10:00,ARSON,102 OAK ST,1\n"
    )
    second = head + (
        "A,2024-05-03 10:00,THEFT,100 OAK ST,-1\nA,2024-05-03 10:00,ROBBERY,100 OAK ST,1\n"
        "C,2020-01-01 10:00,THEFT,100 OAK ST,-1\n,2024-05-05 10:00,ARSON,102 OAK ST,-1\n"
    )
    for text in (first, second, first):
        load(text, "--column", "id=Complaint")
    weights = {key[0]: weight for key, weight in Record.objects.values_list("key", "weight")}
    assert weights == {"A": 1, "B": 1, "C": -1, "~": 0}
    codeset = Record.objects.get(key="A").codeset_id
    assert categories.describe([codeset])[codeset].codes == ["ROBBERY"]
    assert "1 retractions match no record" in " ".join(Batch.objects.order_by("-id")[1].report["warnings"])


def test_a_count_booked_again_in_another_month_is_a_further_entry(town, load):
    head, row = "Complaint,Coded Month,Date,Offense,Address,Count\n", "A,{},2024-05-03 10:00,THEFT,100 OAK ST,1\n"
    for months in (["2024-05"], ["2024-06"], ["2024-05", "2024-06"], ["May-24", "Jun-24"], ["5/1/2024"]):
        load(head + "".join(map(row.format, months)), "--column", "id=Complaint")
    assert Record.objects.get().weight == 2


def test_ids_that_start_again_do_not_overwrite_other_events(town, load):
    def year(number, street):
        return HEAD + "".join(f"{n},{number}-05-{n:02} 10:00,THEFT,{100 + 2 * n} {street}\n" for n in range(1, 9))

    flags = ("--column", "id=Incident Number")
    load(year(2023, "OAK ST"), *flags)
    with pytest.raises(Refusal, match="may be different events"):
        load(year(2024, "ELM ST"), *flags)
    assert load(year(2024, "ELM ST"), *flags, "--source", "2024")["added"] == 8


def test_a_dry_run_leaves_no_trace(town, load):
    assert load(MAY, "--dry-run")["added"] == 2
    assert not Record.objects.exists()
    assert not Source.objects.filter(kind="incidents").exists() and not Batch.objects.filter(kind="incidents").exists()


def test_several_files_are_imported_all_or_none(town, dmap, tmp_path):
    (tmp_path / "good.csv").write_text(MAY)
    (tmp_path / "bad.csv").write_text("Name,Colour\nAnn,red\n")
    with pytest.raises(Refusal, match=r"bad\.csv"):
        dmap("import", "incidents", tmp_path / "good.csv", tmp_path / "bad.csv")
    assert not Record.objects.exists()


def test_records_wait_for_the_time_zone_which_then_cannot_shift(db, dmap, load):
    with pytest.raises(Refusal, match="dmap configure --timezone"):
        load(MAY)
    with pytest.raises(Refusal, match="America/Chicago"):
        dmap("configure", "--timezone", "Chicago")
    dmap("configure", "--timezone", "america/chicago")
    load(HEAD + "1,2024-07-06T03:30Z,THEFT,100 OAK ST\n")
    record = Record.objects.get()
    assert (f"{record.local_date:%A}", record.local_hour) == ("Friday", 22)
    with pytest.raises(Refusal, match="would all shift"):
        dmap("configure", "--timezone", "America/Denver")


def test_the_mapping_is_repeated_and_a_change_of_layout_is_named(town, load, exported):
    odd = "Ref,Date,What,Kind,Address,Beat\n{},2024-05-03 10:00,THEFT,ARSON,100 OAK ST,1\n"
    load(odd.format("A1"), "--column", "id=Ref", "--column", "category=What")
    load(odd.format("A2"))
    assert exported("id", "codes") == [("A1", "THEFT"), ("A2", "THEFT")]
    changed = load(odd.format("A3").replace("Beat", "Sector"))
    assert '"Beat" is gone' in " ".join(Batch.objects.get(id=changed["imports"][0]).report["warnings"])
    with pytest.raises(Refusal, match='"Ref", which gave id last time, is gone'):
        load(odd.format("A4").replace("Ref", "Zork"))


def test_a_filter_is_not_repeated_unasked(town, load):
    assert some(load(MAY, "--where", "Offense=THEFT"), "read", "skipped") == (1, 1)
    assert load(MAY)["added"] == 1


def test_kept_columns_can_be_filtered(town, load, exported):
    text = "Incident Number,Date,Offense,Address,Weapon\n1,2024-05-03 10:00,ROBBERY,100 OAK ST,Gun\n"
    text += "2,2024-05-03 11:00,ROBBERY,100 OAK ST,\n"
    load(text, "--keep", "Weapon")
    assert exported("id", "Weapon", where="Weapon:gun") == [("1", "Gun")]


def test_awkward_text_is_stored_as_it_came(town, load):
    address = '100 O\'AK "ST" \\. %s; DROP TABLE x -- Ñ'
    quoted = address.replace('"', '""')
    load(HEAD + f'"a,""b\\",2024-05-03 10:00,=1+1,"{quoted}"\n', "--column", "id=Incident Number")
    load(HEAD + f'"a,""b\\",2024-05-03 10:00,THEFT,"{quoted}"\n')
    record = Record.objects.get()
    assert (record.key, record.location.address, Version.objects.count()) == ('a,"b\\', address, 1)
