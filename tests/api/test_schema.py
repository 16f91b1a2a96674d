"""schemathesis, in this process. `dmap bench api_schema` runs the same test for longer."""

import os
import random
import re
from collections import Counter

import hypothesis
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from dmap.api.models import Token
from tests.api.conftest import INCIDENTS

EXAMPLES, SEED = (int(os.environ.get(f"DMAP_SCHEMA_{name}", 0)) for name in ("EXAMPLES", "SEED"))
ONLY = os.environ.get("DMAP_SCHEMA_ONLY", "")
CHECKS = [not_a_server_error, response_schema_conformance, content_type_conformance]
# Random text is refused at the first key, so half of the requests keep one random value among these.
REAL = {"q": "100 OAK ST", "address": "100 OAK ST", "number": "24-0001", "layer": "beats", "kind": "incidents"}


def drawn(strategy):
    """All are drawn before any is changed or sent, since a case may share its values with the strategy."""
    cases = []

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES or 4,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(case=strategy)
    def draw(case):
        cases.append(case)

    draw()
    return cases


def deepen(case, dice, ids):
    for values in (case.query, case.body):
        if isinstance(values, dict) and values:
            kept = {dice.choice(sorted(values)), "file", "addresses"}
            for key in values.keys() - kept:
                values.update({key: REAL[key]}) if key in REAL else values.pop(key)
    for key in case.path_parameters.keys() & ids.keys():
        case.path_parameters[key] = dice.choice(ids[key])


def test_no_generated_request_gets_a_server_error_or_an_answer_outside_the_schema(town, caller, work):
    one = caller("admin", "restricted")
    Token.objects.update(per_minute=10**9)
    upload = one.upload(INCIDENTS + "24-0010,2024-03-09 10:00,THEFT,104 OAK ST\n24-0011,never,THEFT,\n", dry_run="yes")
    runs = [one.post(path)["id"] for path in ("exports", "analyses/aoristic")]
    work()
    tables = [table["name"] for table in one.get(f"results/{runs[1]}")["tables"]]
    ids = {"run_id": runs, "import_id": [upload["id"]], "name": [*tables, f"{tables[0]}.csv"]}
    headers = {"Authorization": f"Bearer {one.secret}", "Accept-Encoding": "identity"}
    statuses, faults, dice = Counter(), {}, random.Random(SEED)
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler(), headers=headers)
    schema.config.generation.update(with_security_parameters=False)
    operations = [found.ok() for found in schema.get_all_operations()]
    operations = [each for each in operations if re.search(ONLY, each.path)]
    if not EXAMPLES:  # the analyses share one function, and their schemas are the slowest to generate from
        operations = [each for each in operations if "/analyses/" not in each.path or each.path.endswith("/risk")]
    for operation in operations:
        for mode in GenerationMode if EXAMPLES else [GenerationMode.POSITIVE]:
            # schemathesis fails on its own stand-in for a file when it makes a multipart body invalid.
            can_spoil = all(body.media_type != "multipart/form-data" for body in operation.body)
            if mode == GenerationMode.NEGATIVE and not (can_spoil and (len(operation.query) or len(operation.body))):
                continue
            for case in drawn(operation.as_strategy(mode)):
                if dice.random() < 0.5:
                    deepen(case, dice, ids)
                answer = case.call(headers=headers)
                statuses[answer.status_code] += 1
                try:
                    case.validate_response(answer, checks=CHECKS)
                except FailureGroup as failed:
                    faults[case.operation.label] = str(failed)[:3000]
    print(f"\n{statuses.total():,} requests to {len(operations)} routes. By status: {dict(sorted(statuses.items()))}")
    assert not faults, "\n".join(faults.values())
    assert ONLY or (statuses[200] and statuses[202] and statuses[400])
    assert not statuses.keys() & {401, 429}
