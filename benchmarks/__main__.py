"""Print the tables of docs/performance.md: all of them, or those named (ratios, growth, everyday)."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator

from . import scaling


def ratios() -> Iterator[list[str]]:
    # Imported late: a child's peak memory counts that of the process that starts it.
    from .ratios import HEADER, races

    yield HEADER
    yield from (race.row() for race in races())


TABLES = {"everyday": scaling.everyday, "growth": scaling.growth, "ratios": ratios}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(TABLES):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in (name for name in TABLES if name in (sys.argv[1:] or TABLES)):
            for i, row in enumerate(TABLES[name]()):
                print(f"| {' | '.join(row)} |" + f"\n|{'---|' * len(row)}" * (i == 0), flush=True)
            print()
