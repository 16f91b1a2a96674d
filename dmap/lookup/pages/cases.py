"""The pages of a case, a person and an owner. What may not be seen is answered as what does not exist."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dmap.accounts import audit
from dmap.accounts.access import allow
from dmap.accounts.models import Role
from dmap.lookup import persons, premises, timeline
from dmap.lookup.pages.address import holdings_context
from dmap.lookup.pages.asking import Asking
from dmap.records.models import Person


@allow(Role.OFFICER)
def case(request: HttpRequest) -> HttpResponse:
    asking = Asking.of(request)
    number = asking.exact("number")
    entry = timeline.case(number, asking.clearance, asking.agency)
    involved = persons.in_cases([number], asking.clearance, asking.agency)
    if not entry and not involved:
        audit.log(request, "view case", text=number, outcome="not found")
        raise Http404
    ids = [f"record {part.record.id}" for part in entry.parts] if entry else []
    audit.log(request, "view case", ", ".join(ids + [f"person {one.person.id}" for one in involved]), text=number)
    return _case(asking, number, entry, involved)


@allow(Role.OFFICER)
def record(request: HttpRequest, record_id: int) -> HttpResponse:
    asking = Asking.of(request)
    entry = next(iter(timeline.entries([min(record_id, 2**63 - 1)], asking.clearance, asking.agency)), None)
    if entry and entry.case_number:
        return redirect(entry.link)
    audit.log(request, "view record", f"record {record_id}", outcome="done" if entry else "not found")
    if not entry:
        raise Http404
    return _case(asking, "", entry, [])


def _case(
    asking: Asking, number: str, entry: timeline.Entry | None, involved: list[persons.Involvement]
) -> HttpResponse:
    versions = timeline.earlier_versions(entry, asking.clearance, asking.agency) if entry else {}
    parts = [(part, versions.get(part.record.id)) for part in (entry.parts if entry else [])]
    context = {
        "agency": asking.agency,
        "case_number": number,
        "entry": entry,
        "parts": parts,
        "is_cut": len(parts) >= timeline.MOST_PARTS,
        "roles": persons.by_role(involved),
    }
    return render(asking.request, "lookup/case.html", context)


@allow(Role.OFFICER)
def person(request: HttpRequest, person_id: int) -> HttpResponse:
    asking = Asking.of(request)
    if not asking.clearance.persons:
        raise PermissionDenied
    found = Person.objects.visible_to(asking.clearance).filter(id=person_id).first()
    audit.log(request, "view person", f"person {person_id}", outcome="done" if found else "not found")
    if not found:
        raise Http404
    past = persons.of_person(found, asking.clearance, asking.agency)
    home = next((one for one in past if one.person.location.key), None)
    context = {"agency": asking.agency, "person": found, "home": home, "roles": persons.by_role(past)}
    return render(request, "lookup/person.html", context)


@allow(Role.OFFICER)
def owner(request: HttpRequest) -> HttpResponse:
    asking = Asking.of(request)
    if not asking.clearance.persons:
        raise PermissionDenied
    name, number = asking.exact("name"), asking.page()
    audit.log(request, "view owner", text=name)
    holdings, total = premises.holdings(name, asking.clearance, asking.agency, page=number)
    context = {"agency": asking.agency, "owner": name} | holdings_context(holdings, total, number)
    return render(request, "lookup/owner.html", context)
