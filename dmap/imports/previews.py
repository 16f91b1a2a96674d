"""What an admin looks at to judge whether a file is being read rightly."""

from typing import Any

import polars as pl

from dmap.imports import files
from dmap.imports.reading import RECORD_KINDS, Table
from dmap.records.models import Batch

ROWS = 8


def of_file(table: Table) -> dict[str, Any]:
    return {"cells": [[(cell or "")[:80] for cell in row] for row in table.sample.head(ROWS).rows()]}


def of_rows(batch: Batch) -> dict[str, Any]:
    return {}
