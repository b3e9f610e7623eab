"""Whole commands, start-up included: how time and memory grow, and what everyday calls cost."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .timing import command, timed

DEPTH3 = '-a "tanh(2*x)" --layers 2'
SWEEP = f"solve {DEPTH3} --task classification --alpha 0.1:7:{{}}"
GROWTH = {
    "digits of κ, `tanh(2*x)`": ('coeffs "tanh(2*x)" --digits {}', 10, 100),
    "layers of `tanh`": ("solve -a tanh --layers {} --alpha 2", 1, 10),
    "layers of `gelu`, not centred": ("solve -a gelu --layers {} --alpha 2", 1, 10),
    "points of Bayes classification": (SWEEP, 2, 100),
    "the same with `--jobs 2`": (SWEEP + " --jobs 2", 2, 100),
    "eigenvalues in a file": (f'solve {DEPTH3} --spectrum "file({{}}.txt)" --alpha 2', 1, 10_000),
    "rows to `check`, Bayes regression": (f"check {{}}.csv {DEPTH3}", 1, 1000),
}  # the command, its least size, and its usual size
EVERYDAY = {
    "--help": 0.5,
    "coeffs gelu": 3,
    f"solve {DEPTH3} --alpha 2": 3,
    f"solve {DEPTH3} --alpha 2 --task classification": 3,
    f"solve {DEPTH3} --alpha 2 --method ridge --lambda optimal": 3,
    f"solve {DEPTH3} --alpha 2 --task classification --method ridge --lambda optimal": 3,
    f"solve {DEPTH3} --alpha 2 --task classification --method logistic --lambda optimal": 10,
    'derive "tanh(2*x)" --layers 2 --out out/': 10,
}  # the target, in seconds
MEGABYTES = 300


def _drn(arguments: str, runs: int = 3) -> tuple[float, float]:
    return command([sys.executable, "-m", "drn_symbolic", *shlex.split(arguments)], runs)


def _work(arguments: str, first: str) -> float:
    """The seconds of a command in a process where a small one has paid for imports and lambdifying."""

    def run(words: str) -> None:
        from drn_symbolic.cli import main  # in the child, whose memory is not measured

        with contextlib.suppress(SystemExit):
            main([*shlex.split(words), "-o", "result"])

    return timed(lambda: run(arguments), lambda: run(first), runs=5).seconds


def growth() -> Iterator[list[str]]:
    """The header and rows of a table. Its input files are written to the current folder."""
    for size in (1, 10_000, 100_000):
        np.savetxt(Path(f"{size}.txt"), np.random.default_rng(0).exponential(size=size))
    for size in (1, 1000, 10_000):
        grid = f"0.1:7:{size}" if size > 1 else "1"
        _drn(f"solve {DEPTH3} --alpha {grid} --digits 12 --format csv -o {size}.csv", runs=1)
    whole = {
        (name, size): _drn(arguments.format(size))
        for name, (arguments, _, usual) in GROWTH.items()
        for size in (usual, 10 * usual)
    }
    yield ["size of", "size", "whole command", "work alone", "growth"]
    for name, (arguments, least, usual) in GROWTH.items():
        small, large = (
            _work(arguments.format(size), arguments.format(least)) for size in (usual, 10 * usual)
        )
        for size, work, last in ((usual, small, ""), (10 * usual, large, f"{large / small:.1f}×")):
            seconds, peak = whole[name, size]
            yield [name * (not last), f"{size:,}", f"{seconds:.1f} s, {peak:.0f} MB", f"{work:.2f} s", last]


def everyday() -> Iterator[list[str]]:
    """The header and rows of a table."""
    yield ["`drn`", "seconds", "MB", "target"]
    for arguments, target in EVERYDAY.items():
        seconds, peak = _drn(arguments, 5)
        verdict = f"{target} s" + " **missed**" * (seconds > target or peak > MEGABYTES)
        yield [f"`{arguments.replace(DEPTH3, '…')}`", f"{seconds:.1f}", f"{peak:.0f}", verdict]
