"""The rows of `everything`: each feature through each of its interfaces. A row that gives None does not apply."""

import itertools
from datetime import date, timedelta
from urllib.parse import urlencode

from tests.benchmarks import visiting

REPEATS = 7
TABLE_ROWS = 10_000  # that are geocoded, and that are imported


def first_visits(known):
    """With nothing cached, in the order in which they are asked for."""
    marks = {"summary": 1} | visiting.whole_city(known)
    return {
        "address page": _path("/address/", q=_addresses(known)[0]),
        "tile": visiting.tile(known, known["points"][0], 12),
        "map": _path("/map/marks", **marks),
        "map of a year by area": _path("/map/marks", **marks, records=_kind(known), last="1y", layer="tracts"),
        "data status": "/data/",
    }


def readings(known, is_spare=False):
    """For each feature and interface, several requests, of which no two are alike where a cache could tell.

    The spare ones are like them, and other again.
    """
    addresses, kind, city = _addresses(known)[1:], _kind(known), visiting.whole_city(known)
    through = date.fromisoformat(known["kinds"][kind][1])
    turns = itertools.count(is_spare, 2)

    def each(path, field, texts, **more):
        return [_path(path, **{field: texts[next(turns) % len(texts)]}, **more) for _ in range(REPEATS * bool(texts))]

    def periods(path, **more):
        ends = (through - timedelta(next(turns) % 400) for _ in range(REPEATS))
        return [_path(path, records=kind, to=end, **{"last": "1y"} | more) for end in ends]

    begun, names = [text[:8] for text in addresses], [name[:7] for name in known["names"]]
    rows = {
        ("Suggestions: addresses", "page"): each("/search/suggestions/", "q", begun),
        ("Suggestions: addresses", "API"): each("/api/v1/addresses", "q", begun),
        ("Suggestions: names", "page"): each("/search/suggestions/", "q", names),
        ("Address history", "page"): each("/address/", "key", known["called"]),
        ("Address history", "API"): each("/api/v1/addresses/history", "key", known["called"]),
        **{
            (f"Address: {tab} tab", "page"): each("/address/", "key", known["called"], tab=tab)
            for tab in ("nearby", "property", "persons")
        },
        ("Case", "page"): each("/case/", "number", known["cases"]),
        ("Case", "API"): each("/api/v1/cases", "number", known["cases"]),
        ("Geocode an address", "page"): each("/geocoding/batch/", "address", known["addresses"]),
        ("Geocode an address", "API"): each("/api/v1/geocode", "address", known["addresses"]),
        ("New tile", "page"): [visiting.tile(known, point, 15) for point in known["points"][is_spare::2][:REPEATS]],
        **{
            (f"A year's map: {show}", "page"): periods("/map/marks", show=show, layer="tracts", summary=1, **city)
            for show in visiting.SHOWS
        },
        ("A year's map: areas", "API"): periods("/api/v1/counts/areas", layer="tracts"),
        ("A year's map: change by area", "page"): periods("/map/marks", layer="tracts", measure="change", **city),
        ("Ten years' map: pins", "page"): periods("/map/marks", last="10y", summary=1, **city)[:3],
        ("A year's histogram", "page"): periods("/map/times"),
        ("A year's histogram", "API"): periods("/api/v1/counts/periods"),
        ("A page of records", "page"): periods("/map/records", rows=1),
        ("A page of records", "API"): periods("/api/v1/records", limit=20),
        ("Map as PDF", "page"): periods("/map/download", layer="tracts", format="pdf")[:3],
    }
    pages = {
        "Map frame": "/map/",
        "Study form": "/studies/hotspots/",
        "Data status": "/data/",
        "Geocoding queue": "/geocoding/",
        "Geocoding quality": "/geocoding/quality/",
    }
    return rows | {(name, "page"): [path] * REPEATS for name, path in pages.items()}


def exports_and_reports():
    """Each row is a feature, an interface, and a function of a `Stopwatch`."""

    def month(watch):
        return {"records": _kind(watch.known), "last": "28d"}

    def address(watch):
        return {"address": _addresses(watch.known)[0]}

    def table(watch):
        lines = ["address", *(f'"{text}"' for text in (watch.known["addresses"] * TABLE_ROWS)[:TABLE_ROWS])]
        (path := watch.scratch / "addresses.csv").write_text("\n".join(lines))
        return path

    def export(watch):
        return watch.command("export", _kind(watch.known), "--set", "last=28d", "--out", "records.csv")

    def geocode_by_page(watch):
        return watch.run("/geocoding/batch/", {"ending": ".csv"}, {"file": ("a.csv", table(watch).read_bytes())})

    def geocode(watch):
        return watch.command("geocode", table(watch), "--out", "placed.csv")

    yield "Export 28 days", "page", lambda watch: watch.run("/records/export/", month(watch))
    yield "Export 28 days", "command", export
    yield "Export 28 days", "API", lambda watch: watch.run("/api/v1/exports", month(watch))
    for interface, how in (("page", geocode_by_page), ("command", geocode)):
        yield f"Geocode {TABLE_ROWS:,} rows", interface, lambda w, how=how: how(w) if w.known["addresses"] else None
    for feature, name in (("Address dossier", "address"), ("School-zone report", "school-zone")):
        yield from _three_ways(
            feature, f"reports/{name}", f"reports/{name}", ["report", name, "--out", "a.pdf"], address
        )
    yield "Weekly pack", "page", lambda watch: watch.run("/reports/weekly/new/", {"afresh": "on"})
    yield "Weekly pack", "command", lambda watch: watch.command("report", "weekly", "--out", "pack.pdf")


def studies():
    by_area = {"layer": "tracts", "x": "places:schools"}
    own = {
        **{name: {"last": "1y"} for name in ("hotspots", "near-repeat")},
        "aoristic": {"layer": "tracts"},
        **dict.fromkeys(("time-logit", "regression", "wsaf"), by_area),
        "risk": {"layer": "tracts", "period": "year"},
        "forecast": {"cell": "1000ft"},
        "displacement": {},
    }
    for name, given in own.items():

        def settings(watch, name=name, given=given):
            *ends, categories = watch.known["kinds"]["incidents"]
            chosen = {"records": "incidents", "category": "Burglary" * ("Burglary" in categories)} | given
            if name == "displacement":
                last, tracts = date.fromisoformat(ends[1]), [one for one in watch.known["areas"] if "tracts:" in one]
                chosen |= {"area": tracts[len(tracts) // 2], "from": last - timedelta(90), "to": last}
            return chosen

        yield from _three_ways(
            f"Study: {name}", f"studies/{name}", f"analyses/{name}", ["analyze", name, "--out", name], settings
        )


def _three_ways(feature, page, route, command, settings):
    def by_command(watch):
        return watch.command(*command, *(f"--set={key}={value}" for key, value in settings(watch).items() if value))

    yield feature, "page", lambda watch: watch.run(f"/{page}/", settings(watch))
    yield feature, "command", by_command
    yield feature, "API", lambda watch: watch.run(f"/api/v1/{route}", settings(watch))


def imports():
    """Each import is undone, so that the city stays as it was."""

    def file(watch):
        if not (path := watch.scratch / "more.csv").exists():
            visiting.within(watch.site.folder, extract=[_kind(watch.known), TABLE_ROWS, str(path)])
            path.write_bytes(visiting.with_ids(path.read_bytes(), 7))
        return path

    def send(watch, path, kind_field, **fields):
        upload = {"file": ("more.csv", file(watch).read_bytes())}
        return watch.run(path, {kind_field: _kind(watch.known), **fields}, upload)

    def batch(watch):
        live = watch.value("SELECT max(id) FROM records_batch WHERE source_name = 'Timed' AND status = 'live'")
        assert live, "there is no import to undo"
        return live

    def by_page(watch):
        """The page imports without a preview only in a layout that the source has, so a few other rows go first."""
        lines = file(watch).read_bytes().splitlines()[:50]
        (primer := watch.scratch / "primer.csv").write_bytes(b"\nP".join(lines))
        watch.command("import", _kind(watch.known), primer, "--source=Timed")
        return send(watch, "/data/upload/", "into", name="Timed", at_once=1)

    def undo_by_page(watch):
        figure = watch.run(f"/data/imports/{batch(watch)}/undo/")
        watch.command("undo", batch(watch))
        return figure

    importing, undoing = f"Import {TABLE_ROWS:,} rows", "Undo that import"
    yield importing, "command", lambda watch: watch.command("import", _kind(watch.known), file(watch), "--source=Timed")
    yield undoing, "command", lambda watch: watch.command("undo", batch(watch))
    yield importing, "API", lambda watch: send(watch, "/api/v1/imports", "kind", source="Timed")
    yield undoing, "API", lambda watch: watch.run(f"/api/v1/imports/{batch(watch)}/undo")
    yield importing, "page", by_page
    yield undoing, "page", undo_by_page


def _kind(known):
    return next(iter(known["kinds"]))


def _addresses(known):
    return known["addresses"] or known["called"]


def _path(path, **query):
    return f"{path}?{urlencode(query)}"
