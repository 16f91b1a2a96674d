"""Finding the date and time columns, the order of day and month, and whether a time zone in the cells is true."""

import re
from collections import Counter
from math import sqrt

import polars as pl

from dmap.imports.reading import cells, clock
from dmap.imports.reading.clock import DAY_S
from dmap.imports.reading.detect.search import Search, quoted, words
from dmap.imports.reading.layout import squash
from dmap.imports.reading.times import (
    Calendar,
    Moment,
    clock_style,
    date_share,
    has_windows,
    real_dates,
    to_local,
    window_start,
)

_DATE_WORDS = r"timestamp|datetime|date|time|fecha|hora|hour|year|month|minute|day|dttm|dat$|dt|tm|hr$|min$|yr$|of"
_HOUSEKEEPING = (
    r"updat|modif|edit|submi|clear|clos|dispo|birth|dob|indb|load|extract|export|arriv|scene|enroute|approv|coded"
    r"|expir|publish|refresh|court|release|recover|complet|asof|datayear"
)
_END_WORDS = {"to", "end", "ending", "ended", "until", "thru", "through", "last", "latest", "poss", "2", "fin", "stop"}
_END = r"^end|end(ing)?(date|time|dt|tm|$)|(^|occur.*|date|time)to(date|time|dt|tm|$)|^poss|latest|^last|thru|through"
_REPORTED = r"report|rpt|rept"
_CREATED = 5
_START_RANKS = (  # the first that matches gives a column its rank; the lowest rank is the start
    (_CREATED, r"creat|enter|entry|added"),
    (4, _REPORTED),
    (0, r"occ|start|begin|from|fr(dt|tm)$|hecho|commit|earliest|first"),
    (3, r"dispatch|assign|book"),
    (1, r"offen[sc]e|crime|incid|event|arrest|receiv|call"),
    (2, _DATE_WORDS.removesuffix("|of") + "|when|^at$"),
)
_ORDER_WORDS = {"mdy": "month first", "dmy": "day first", "ymd": "year first"}
_WEEKDAY_LETTERS = " ,.'=\"MONTUESWDHRFIAYmontueswdhrfiay"
_DAY_AND_MONTH = r"^(\d\d?[-/. ]+\d\d?[-/. ]+\d\d|[0-3]\d{3}[12][09]\d\d\b)"
DATE_FIELDS = ("start", "end", "reported", "sale_date", "birth_date")


def _role(column: str) -> tuple[str | None, int]:
    name = squash(column)
    if re.search(_HOUSEKEEPING, name):
        return None, 9
    if not name.isdigit() and (re.search(_END, name) or _END_WORDS & set(words(column))):
        return "end", 0
    rank = next((rank for rank, pattern in _START_RANKS if re.search(pattern, name)), 6)
    return "reported" if rank == 4 else "start", rank


def _stem(column: str) -> str:
    """What is left to say which event a column is about: "occ" of both "DATE OCC" and "TIME OCC"."""
    return re.sub(_DATE_WORDS, "", squash(column))


def is_dates(values: pl.Series) -> bool:
    """Bare numbers and pairs such as "2019-07" are too often something else to count without a telling name."""
    values = real_dates(values)
    is_named = bool(re.search(r"date|dt$|fecha|occ|time|month|start|when|report|dob|^end", squash(values.name)))
    is_plain = cells.share(values, r"\d\D+\w+\W+\d") > 0.5
    if not (is_plain or is_named):
        return False
    if not is_plain and cells.share(values, r"^\d{1,6}(?:[.,]\d+)?$") > 0.5:
        serials = cells.number(values).is_between(10_000, 70_000).sum() > 0.9 * values.count()
        is_dated = re.search(r"date|dt$|fecha|month|^start$|^end$", squash(values.name))
        if not is_dated or not (serials or cells.share(values, r"^(?:19|20)\d{4}$") > 0.9):
            return False
    return date_share(values) >= (0.2 if is_plain and is_named else 0.5)


def find_times(search: Search) -> None:
    dated = [column for column in search.free() if is_dates(search.sample[column])]
    options: dict[str, list[tuple[tuple, list[str]]]] = {"start": [], "end": [], "reported": []}
    for columns in [[column] for column in dated] + _split_dates(search):
        role, rank = _role(columns[0])
        if role:
            values = search.sample[columns[0]]
            months = len(columns) == 2 or (len(columns) == 1 and cells.share(values, r"^\w+\W\w+$|^\d{6}$") > 0.9)
            if rank == _CREATED and search.layout.kind == "calls":
                rank = 1  # a call's record is created as it comes in; a report's may be typed days later
            key = (months, cells.fill(values) < 0.5, rank, len(columns), not _has_clock(values), squash(columns[0]))
            options[role].append((key, columns))
    if search.wants("start"):
        starts = sorted(options["start"] + options["reported"])
        vague = [columns[0] for key, columns in starts if key[:3] == starts[0][0][:3] and key[2] in (2, 6)]
        if len({_stem(column) for column in vague}) > 1:
            search.ask("start", "Several columns hold dates, and their names do not say which is the event's.", vague)
            return
        if starts:
            search.take("start", _with_clock(search, starts[0][1], dated))
    elif len(given := search.layout.columns["start"]) == 1 and len(timed := _with_clock(search, given, dated)) > 1:
        del search.layout.columns["start"]
        search.take("start", timed)
    for role in ("end", "reported"):
        free = search.free()
        for _, columns in sorted(options[role]):
            if columns[0] in free and not (role == "reported" and len(columns) == 2):
                search.take(role, _with_clock(search, columns, dated))
    if search.has("start"):
        if has_windows(search.sample[search.layout.columns["start"][0]]):
            search.take("end", search.layout.columns["start"][:1])
        ends = [c for c in search.named([r".*(time|tm).*"], lambda v: bool(clock_style(v))) if _role(c)[0] == "end"]
        search.take("end", [column for column in ends if column not in dated][:1])


def _has_clock(values: pl.Series) -> bool:
    """Whether a date column has real times of day. A dummy time takes one value, or two across a change of clocks."""
    values = window_start(values.drop_nulls()).gather_every(values.count() // 300 + 1)
    seconds = clock.stamps(values, "mdy", 2100)["second"].fill_null(clock.stamps(values, "dmy", 2100)["second"])
    distinct = seconds.drop_nulls().unique()
    return len(distinct) > 2 or bool((distinct % 3600 != 0).any())


def _split_dates(search: Search) -> list[list[str]]:
    found = []
    for year in search.named(
        [r".*(year|yr).*|a[nñ]i?o"], lambda v: cells.share(v, r"^[12][,. ]?[09]\d\d(?:\.0)?$") > 0.8
    ):
        months = search.named([r".*month.*|mes|mo|mon"], lambda v: cells.share(v, r"^(?:\d\d?(?:\.0)?|\pL+)$") > 0.8)
        days = search.named(
            [r".*day.*|d[ií]a"], lambda v: cells.share(v, r"^\d\d?(?:\.0)?$") > 0.8, "week|year|dow|num"
        )
        month = [column for column in months if _stem(column) == _stem(year) and "day" not in squash(column)][:1]
        if month:
            found.append([year, *month, *[column for column in days if _stem(column) == _stem(year)][:1]])
    return found


def _with_clock(search: Search, date: list[str], dated: list[str]) -> list[str]:
    """Add the columns that hold the time of day, where the date has none of its own."""
    if len(date) == 2 or (len(date) == 1 and _has_clock(search.sample[date[0]])):
        return date
    role, stem = _role(date[0])[0], _stem(date[0])
    names = [r".*(time|hora).*|.*tm", r".*hour.*|.*hr"]
    timed = search.named(names, lambda v: bool(clock_style(v)), r"response|travel|elaps|durat|total|zone|wait")
    if not timed:
        timed = search.named([r".*"], lambda v: cells.share(v, r"^\d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm])?$") > 0.8)
    timed = [c for c in timed if c not in date and (c not in dated or _stem(c) == stem)]
    lone = [c for c in timed if _role(c)[0] == role or (not _stem(c) and role != "end" and search.wants("start"))]
    others = {_stem(column) for column in dated if column not in date}
    matches = [c for c in timed if _stem(c) == stem] or [c for c in lone if _stem(c) not in others or c.isdigit()]
    if not matches:
        unread = [c for c in search.named([r".*time.*"]) if _stem(c) == stem and c not in dated and c not in date]
        if unread and search.wants("start") and cells.share(search.sample[unread[0]], r"\d") > 0.5:
            search.layout.ask(
                "start",
                f'"{unread[0]}" is named as the time of day, but "{search.sample[unread[0]].drop_nulls()[0]}" is not '
                f'one. Correct it, or pass --column "start={date[0]}" to go by dates alone.',
                date,
            )
        return date
    parts = [r".*minutes?.*|.*min"] if clock_style(search.sample[matches[0]]) == "hour" else []
    rest = [column for column in search.named(parts) if _stem(column).rstrip("s") == _stem(matches[0])][:1]
    halves = search.named([r".*"], lambda v: cells.share(v, r"(?i)^[AP]\.?M\.?$") == 1, "shift|watch|tour")
    return [*date, matches[0], *rest, *(halves if len(halves) == 1 and search.wants("start") else [])]


def find_date_order(search: Search) -> None:
    """Every row is asked, since a file sorted by date can go a long way before it has a 13th."""
    layout = search.layout
    columns = [c for field in DATE_FIELDS for c in layout.columns.get(field, [])[:2] if date_share(search.sample[c])]
    seen: set[str] = set()
    for chunk in search.table.whole(columns) if columns else ():
        for values in chunk:
            heads = values.str.strip_chars_start(_WEEKDAY_LETTERS).str.head(10).unique()
            seen.update(heads.str.extract(_DAY_AND_MONTH).drop_nulls().unique())
    pairs = {text: re.findall(r"\d\d?", text)[:2] for text in seen if not re.fullmatch(r"(19|20)\d\d[01]\d{3}", text)}
    if not pairs:
        return
    proof = {
        text: "dmy" if int(a) > 12 else "mdy"
        for text, (a, b) in pairs.items()
        if min(int(a), int(b)) <= 12 < max(int(a), int(b)) <= 31
    }
    votes = Counter(proof.values())
    flag = "Pass --date-order mdy or --date-order dmy."
    if layout.date_order:
        other = {"mdy": "dmy", "dmy": "mdy"}.get(layout.date_order)
        if other and votes[other] > votes[layout.date_order]:
            problem = f"Dates in {quoted(columns)} were to be read {_ORDER_WORDS[layout.date_order]}, but more fit"
            layout.ask("date_order", f"{problem} {_ORDER_WORDS[other]}. Pass --date-order {other}.", [other])
    elif len(votes) == 2 and min(votes.values()) > 0.1 * votes.total():
        problem = (
            f"Some dates in {quoted(columns)} have the day first and others the month. Correct the file if you can."
        )
        layout.ask("date_order", f"{problem} {flag}", ["mdy", "dmy"])
    elif votes:
        layout.date_order = votes.most_common(1)[0][0]
        layout.notes.append(f"Dates are read {_ORDER_WORDS[layout.date_order]}, since days above 12 stand there.")
    elif search.context.date_order == "mdy" and any("." in text and a != b for text, (a, b) in pairs.items()):
        problem = f"Dates in {quoted(columns)} are written with points, as day-first dates are, and no day is above 12."
        layout.ask("date_order", f"{problem} {flag}", ["mdy", "dmy"])
    else:
        order = _ORDER_WORDS[search.context.date_order]
        layout.notes.append(f"No day is above 12, so dates are read in the agency's order, {order}.")


def find_time_zone(search: Search) -> None:
    """Some systems put a Z on local times. Police work is quietest from 03:00 to 07:00, which shows it."""
    layout = search.layout
    if layout.times or not search.has("start"):
        return
    columns = layout.columns["start"]
    if any(re.search(r"utc|gmt|zulu", squash(column)) for column in columns):
        layout.times = "utc"
        layout.notes.append(f"Times are read as UTC, as the name {quoted(columns)} says.")
        return
    moment = Moment(columns, search.sample, Calendar.of(layout, search.context))
    stamped = moment.written(search.sample.to_dict()).filter(pl.col("offset") == 0).drop_nulls(["day", "second"])
    if not stamped.height:
        return
    written = (stamped["day"] * DAY_S + stamped["second"]).unique()
    hours = [seconds % DAY_S // 3600 for seconds in (written, to_local(written, search.context.timezone))]
    as_written, converted = (int(hour.is_between(3, 6).sum()) for hour in hours)
    z = (converted - as_written) / sqrt(converted + as_written + 1) if hours[0].n_unique() >= 18 else 0
    evidence = (
        f"Times in {quoted(columns)} are marked as UTC, but converting them puts {converted / len(written):.0%} of "
        f"events between 03:00 and 07:00, against {as_written / len(written):.0%} as written."
    )
    if z > 3.5 and converted > 2 * as_written and as_written < len(written) / 8:
        layout.times = "local"
        layout.notes.append(f"{evidence} They are read as local time; pass --times utc if they really are UTC.")
    elif z > 2.5 and converted > 1.3 * as_written:
        layout.ask("times", f"{evidence} Pass --times local or --times utc.", ["local", "utc"])
    else:
        layout.notes.append(f"Times are marked as UTC and are converted to {search.context.timezone}.")
