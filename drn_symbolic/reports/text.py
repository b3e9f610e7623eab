"""Documents for the terminal. Formulas and numbers are never wrapped, so they can be copied."""

import textwrap
from collections.abc import Iterable

from ..symbolic import printing
from ..symbolic.document import Block, Code, Formulas, Heading, Paragraph, Part, Table

WIDTH = 100


def _inline(part: Part) -> str:
    return part if isinstance(part, str) else part.text if isinstance(part, Code) else printing.text(part)


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{block.title}\n{'-' * len(block.title)}"
    if isinstance(block, Paragraph):
        return textwrap.fill(
            "".join(map(_inline, block.parts)), WIDTH, break_long_words=False, break_on_hyphens=False
        )
    if isinstance(block, Formulas):
        size = max((n for line in block.lines if (n := len(_inline(line.left))) < 20), default=0)
        lines = []
        for left, right, value, meaning in block.lines:
            first, *rest = (_inline(side) for side in (meaning, right, value) if side is not None)
            rest = [side for side in rest if side != first]
            gap = " " if len(first) + sum(map(len, rest)) + size < WIDTH - 8 else "\n" + " " * (size + 3)
            lines.append(f"  {_inline(left):{size}} = {first}" + "".join(f"{gap}= {side}" for side in rest))
        return "\n".join(lines)
    if isinstance(block, Table):
        rows = [list(map(_inline, row)) for row in (block.header, *block.rows)]
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  " + "  ".join(map(str.ljust, row, sizes)).rstrip() for row in rows)
    return f"[{block.file}: {block.caption}]"


def render(blocks: Iterable[Block]) -> str:
    """The document as plain text."""
    return "\n\n".join(map(_block, blocks))
