import gc
import importlib
import json
import os
import pkgutil
from typing import NamedTuple

# Workers run side by side; more BLAS threads than cores only slow the simulations.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import mpmath
import pytest
from hypothesis import HealthCheck, settings

import drn_symbolic
from drn_symbolic.cli import main

# Hypothesis draws constants from the modules loaded so far, which would depend on the order of the tests.
for module in pkgutil.walk_packages(drn_symbolic.__path__, "drn_symbolic."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)

# As in the `drn` command: sympy makes many small objects, and few cycles.
gc.freeze()
gc.set_threshold(200_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `drn` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def mp():
    """A private mpmath context of 60 digits, for independent computations."""
    context = mpmath.mp.clone()
    context.dps = 60
    return context
