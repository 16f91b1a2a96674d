"""Finding the case or the person that an order names, and all the ways in which they could be recognised."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from django.db.models import Q

from dmap import phrases
from dmap.accounts.models import FULL_CLEARANCE
from dmap.errors import Refusal
from dmap.imports.staging import NO_ID
from dmap.imports.withholding import marks, spelling
from dmap.imports.withholding.marks import Term
from dmap.records.models import Person, Record, Version
from dmap.records.selection import NOUNS

MOST = 50
_PERSON = ("source_id", "identity", "name", "birth_date", "case_number")


@dataclass(frozen=True)
class Subject:
    token: str  # case:NUMBER, record:ID, person:ID or born:DATE:NAME
    label: str
    detail: str


def _spelt(field: str, number: str, before: str = "") -> Q:
    """In any case and punctuation, and with any leading zeros."""
    return Q(**{f"{field}__iregex": rf"^{before}[0\W_]*" + r"[\W_]*".join(spelling.squash(number)) + r"[\W_]*$"})


def _records(condition: Q) -> list[Record]:
    return list(Record.objects.visible_to(FULL_CLEARANCE).filter(condition).select_related("source", "location"))


def _persons(condition: Q, most: int | None = None) -> list[Person]:
    return list(Person.objects.visible_to(FULL_CLEARANCE).filter(condition).order_by("id")[:most])


def find_cases(number: str) -> list[Subject]:
    """The case of that number, first, whether or not anything of it is stored; then others with a report of that id."""
    wanted = spelling.squash(number)
    if not wanted:
        raise Refusal("Give the case's number, or the id of a call or report.")
    records = _records(_spelt("case_number", number) | _spelt("key", number))
    own = [one for one in records if spelling.squash(one.case_number) == wanted]
    persons = _persons(_spelt("case_number", number))
    detail = f"{phrases.counted(len(own), 'report')} and {phrases.counted(len(persons), 'person')}"
    found = [Subject(f"case:{number}", f"Case {number}", f"{detail}. {_said(own[0])}" if own else detail)]
    others = [
        Subject(f"case:{one.case_number}", f"Case {one.case_number}", f"It has a report with this id. {_said(one)}")
        if one.case_number
        else Subject(f"record:{one.id}", f"{one.key}, in no case", _said(one))
        for one in records
        if one not in own
    ]
    return (found if own or persons or not others else []) + others[:MOST]


def _said(record: Record) -> str:
    place = record.location.label or record.location.address or "no address"
    return f"{NOUNS[record.kind].capitalize()} from {record.source.name}: {phrases.day(record.local_date)}, {place}."


def find_persons(text: str, born: date | None = None, case: str = "") -> list[Subject]:
    """By the words of a name in any order, or by the source's id. Namesakes are listed apart."""
    words = spelling.name_words(text)
    if not spelling.squash(text):
        raise Refusal("Give the person's name, or their id in the records system.")
    # A letter that is not plain may be any, since the words have lost their accents.
    patterns = ("['’]?".join(rf"({letter}|[^ -~])" for letter in word) for word in words)
    named = Q(*(Q(name__iregex=pattern) for pattern in patterns)) if words else Q(pk=None)
    condition = (named | _spelt("identity", text, r"id \d+ ")) & (Q(birth_date=born) if born else Q())
    people: dict[str | int, list[Person]] = {}
    for one in _persons(condition & (_spelt("case_number", case) if case else Q()), 100 * MOST):
        is_named = words and set(words) <= set(spelling.name_words(one.name or ""))
        if is_named or spelling.squash(_id_in(one.identity)) == spelling.squash(text):
            people.setdefault(one.identity or one.id, []).append(one)
    if len(people) > MOST:
        raise Refusal(f"Over {MOST} persons match. Give more of the name, or the birth date.")
    found = [_subject(rows) for rows in people.values()]
    if born and len(words) > 1 and not found and not case:
        found.append(Subject(f"born:{born}:{text}", text, f"Born {phrases.day(born)}. In no stored case."))
    return found


def _subject(rows: list[Person]) -> Subject:
    first, id_ = rows[0], _id_in(rows[0].identity)
    facts = [f"Born {phrases.day(first.birth_date)}" if first.birth_date else "No birth date", id_ and f"Id {id_}"]
    cases = phrases.some(sorted({f"{one.case_number} ({one.role})" if one.role else one.case_number for one in rows}))
    return Subject(f"person:{first.id}", first.name or "No name", ". ".join([*filter(None, facts), f"In {cases}."]))


def _id_in(identity: str | None) -> str | None:
    found = re.match(r"id \d+ (.*)", identity or "")
    return found[1] if found else None


def terms(tokens: Iterable[str]) -> tuple[list[Term], list[Term]]:
    """Those that last, and those that only find what people have typed."""
    lasting: list[Term] = []
    passing: list[Term] = []
    for token in tokens:
        kind, _, value = token.partition(":")
        if kind == "case" and spelling.squash(value):
            lasting += marks.of_case(value) + _of_records(_spelt("case_number", value))
            passing += _of_those_only_in(value)
        elif kind == "record" and re.fullmatch(r"[0-9]{1,18}", value) and (found := _of_records(Q(id=value))):
            lasting += found
        elif kind == "person" and re.fullmatch(r"[0-9]{1,18}", value) and (rows := _persons(Q(id=value))):
            lasting += _of_person(rows[0])
        elif kind == "born" and (said := re.fullmatch(r"(\d{4}-\d\d-\d\d):(.*\w.*)", value)):
            lasting += marks.of_person(None, None, said[2], said[1], None)
        else:
            raise Refusal("That case or person is no longer stored. Search again.")
    if not lasting:
        raise Refusal("Choose what to seal. A person needs a name or an id to be known by; else seal their case.")
    return lasting, passing


def _of_records(condition: Q) -> list[Term]:
    found: list[Term] = []
    for record in _records(condition):
        if not record.key.startswith(NO_ID):
            versions = Version.objects.filter(key=record.key, kind=record.kind, batch__source=record.source)
            for day in {record.local_date.isoformat(), *versions.values_list("values__local_date", flat=True)}:
                found += marks.of_record(record.source_id, record.source.kind, record.key, day)
    return found


def _of_those_only_in(number: str) -> list[Term]:
    """To search for someone who is in no other case is to search for this one."""
    inside = _persons(_spelt("case_number", number))
    known = Person.objects.filter(identity__in={one.identity for one in inside if one.identity})
    elsewhere = set(known.exclude(id__in=[one.id for one in inside]).values_list("identity", flat=True))
    alone = (one for one in inside if one.identity not in elsewhere)
    return [term for one in alone for term in marks.of_name(one.name) + marks.of_text(_id_in(one.identity) or "")]


def _of_person(person: Person) -> list[Term]:
    """Every row with their id, or with their name and birth date, and every earlier spelling of those rows."""
    rows, added = {person.id: person}, [person]
    while added:
        identities = {one.identity for one in added if one.identity}
        births = {(one.birth_date, form) for one in added if one.birth_date for form in spelling.name_forms(one.name)}
        added = [
            one
            for one in _persons(Q(identity__in=identities) | Q(birth_date__in={born for born, _ in births}))
            if one.id not in rows
            and (one.identity in identities or births & {(one.birth_date, f) for f in spelling.name_forms(one.name)})
        ]
        rows |= {one.id: one for one in added}
    said = {tuple(getattr(one, name) for name in _PERSON) for one in rows.values()}
    versions = Version.objects.filter(kind="persons", key__in=[one.key for one in rows.values()])
    said |= {
        (source, *(values[name] for name in _PERSON[1:]))
        for source, values in versions.values_list("batch__source", "values")
    }
    return [
        term
        for source, identity, name, born, case in said
        for term in marks.of_person(source, _id_in(identity), name, born, case)
    ]
