"""Which rows and columns of another program's results are compared, and under which names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import InputError, suggestion
from ..symbolic.parsing.numerals import decimal


def _is_same(cell: str, wanted: str) -> bool:
    """Numbers are compared by value, and words in any letter case."""
    if (number := decimal(wanted)) is not None and number.is_finite():
        return decimal(cell) == number
    return cell.strip().casefold() == wanted.strip().casefold()


@dataclass(frozen=True)
class Selection:
    """The options `--ignore`, `--rename` and `--rows`. Each names a column as the file spells it."""

    ignored: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    rows: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the values that a column may have

    def translated(self, names: Sequence[str], meaning: Callable[[str], str | None]) -> list[str]:
        """The headings after renaming. A renamed column displaces any other of the same meaning."""
        new = {theirs.strip().casefold(): ours for theirs, ours in self.renamed.items()}
        taken = {meaning(ours) or ours for ours in new.values()}
        displaced = [
            f"the file's {name}" if taken and (meaning(name) or name) in taken else name for name in names
        ]
        return [new.get(name.strip().casefold(), other) for name, other in zip(names, displaced, strict=True)]

    def chosen(self, names: Sequence[str], rows: Sequence[Sequence[object]], source: str) -> list[int]:
        """The indices of the rows to compare. A name or a value that the file lacks is taken for a slip."""
        headings, kept = [name.strip().casefold() for name in names], list(range(len(rows)))
        for flag, named in (("--rename", self.renamed), ("--rows", self.rows)):
            for name in (name for name in named if headings.count(name.strip().casefold()) != 1):
                hint = suggestion(name, names) or f" It has {', '.join(map(repr, names[:12]))}."
                raise InputError(
                    f"{flag} names {name}, but {source} has no single column of that name.{hint}"
                )
        for name, values in self.rows.items():
            j = headings.index(name.strip().casefold())
            cells = ["".join(map(str, row[j : j + 1])) for row in rows]
            for value in (value for value in values if not any(_is_same(cell, value) for cell in cells)):
                seen = ", ".join(list(dict.fromkeys(cells))[:8])
                raise InputError(
                    f"--rows asks for {name} = {value}, which no row of {source} has. It has {seen}."
                )
            kept = [i for i in kept if any(_is_same(cells[i], value) for value in values)]
        if rows and not kept:
            raise InputError(f"No row of {source} meets all of --rows. Leave one condition out.")
        return kept
