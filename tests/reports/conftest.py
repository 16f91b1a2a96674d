from tests.reports.town import _town, report, town  # noqa: F401
