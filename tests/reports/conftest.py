from tests.imports.conftest import town  # noqa: F401 (a copy of whichever `_town` is nearest)
from tests.reports.town import _town, report  # noqa: F401
