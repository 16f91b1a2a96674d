"""Reads a workbook once under a limit on memory, as a program of its own, and dies if that is passed.

A few kilobytes can name a cell in the far corner of a sheet, or one long text in a million cells. The reader then
asks for more memory than there is, and that ends the whole process.
"""

import resource
import sys
from contextlib import suppress
from pathlib import Path


def main(path: str, most_bytes: str) -> None:
    import fastexcel

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit holds already
        resource.setrlimit(resource.RLIMIT_DATA, (int(most_bytes), int(most_bytes)))
    with suppress(fastexcel.FastExcelError):  # the real reading explains it
        book = fastexcel.read_excel(Path(path).read_bytes())
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in book.sheet_names]
        [sheet.__arrow_c_array__() for sheet in sheets]


if __name__ == "__main__":
    main(*sys.argv[1:])
