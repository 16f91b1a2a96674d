"""Which process runs each test, and when: what is costly is set up once, and the longest work starts first."""

import pytest

# Running sites, the slowest first. Each is stopped after the last test that uses it.
SITES = ("milwaukee_site", "demo_site", "_blank_site")
SLOW_FOLDERS = ("runtime", "hostile", "reference", "analysis", "studies", "reports")
# Every process needs these, and nearly half the suite would be one process's if they held tests together.
IN_EVERY_PROCESS = {"services", "database_copy", "_demo_template", "browser"}


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would take the group with most tests for the longest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    groups = {}
    for item in items:
        groups.setdefault(_group(item), []).append(item)
    items[:] = [item for name in sorted(groups, key=lambda name: _place(name, groups[name])) for item in groups[name]]
    for name, members in groups.items():
        for item in members:
            item.add_marker(pytest.mark.xdist_group(name))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    try:
        return (yield)
    finally:
        for name in {*SITES} & {*item.fixturenames} - {*getattr(nextitem, "fixturenames", ())}:
            if nextitem:
                _fixtures(item)[name].finish(item._request)


def _fixtures(item):
    return {name: found[-1] for name, found in item._fixtureinfo.name2fixturedefs.items()}


def _group(item):
    """Its site; or else the module of a fixture that it shares with other files; or else its own module."""
    if site := next((name for name in SITES if name in item.fixturenames), None):
        return site
    shared = [
        one.func.__module__
        for name, one in _fixtures(item).items()
        if one.scope == "session" and name not in IN_EVERY_PROCESS and one.func.__module__.startswith("tests.")
    ]
    return min(shared, default=item.module.__name__)


def _place(name, members):
    order = (*SITES, *SLOW_FOLDERS)
    key = name if name in SITES else members[0].module.__name__.split(".")[1]
    return order.index(key) if key in order else len(order)
