"""Print the tables of docs/performance.md, or those named: commands, potentials, theories, hard, ratios.

With quick, there are fewer rows.
"""

import contextlib
import sys
import tempfile
from collections.abc import Iterator

from . import commands


def ratios(is_quick: bool) -> Iterator[list[str]]:
    # Imported late: a child's peak memory counts that of the process that starts it.
    from .ratios import HEADER, races

    yield HEADER
    yield from (race.row(is_quick) for race in races() if not (is_quick and race.is_slow))


TABLES = {
    "commands": commands.usual,
    "potentials": commands.potentials,
    "theories": commands.theories,
    "hard": commands.hard,
    "ratios": ratios,
}

if __name__ == "__main__":
    if not (named := set(sys.argv[1:]) - {"quick"}) <= set(TABLES):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in (name for name in TABLES if name in (named or TABLES)):
            for i, row in enumerate(TABLES[name]("quick" in sys.argv)):
                print(f"| {' | '.join(row)} |" + f"\n|{'---|' * len(row)}" * (i == 0), flush=True)
            print()
