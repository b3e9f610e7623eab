"""A built-in theory is one file. Nothing else in the package needs to hear of it."""

import json
import subprocess
import sys
from pathlib import Path

from support import assert_close

# The folder is searched as if its file were in drn_symbolic/theories. A process of its own keeps the
# theory out of the other tests.
PROGRAM = """
import contextlib, io, json, sys
import drn_symbolic as drn, drn_symbolic.theories
drn_symbolic.theories.__path__.append(sys.argv[1])
from drn_symbolic.cli import main

def run(command):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(out):
        with contextlib.suppress(SystemExit):
            main(command.split())
    return out.getvalue()

flags = "--layers 0 --noise 1/2 --method thinned --kept 1/3"
problem = drn.Problem(drn.Network(layers=0, noise="1/2"), method="thinned", kept="1/3")
print(json.dumps({
    "help": run("solve --help"),
    "flag": run(f"solve {flags} --alpha 3 --format json"),
    "file": run("solve --model thinned.toml --alpha 3 --format json"),
    "keyword": problem.solve(3).json(),
    "latex": run(f"equations {flags} --format latex"),
    "export": run(f"equations {flags} --format python"),
    "misplaced": run("solve --layers 0 --kept 1/3 --alpha 3"),
}))
"""


def test_a_theory_with_an_option_of_its_own(tmp_path):
    (tmp_path / "thinned.toml").write_text('layers = 0\nnoise = "1/2"\nmethod = "thinned"\nkept = "1/3"\n')
    command = [sys.executable, "-c", PROGRAM, str(Path(__file__).parent / "one_file")]
    found = json.loads(subprocess.check_output(command, cwd=tmp_path, text=True))

    # A third of α = 3 is α = 1. There V = 1/2 + V/(1 + V), whose positive root is 1.
    for source in ("flag", "file", "keyword"):
        result = json.loads(found[source])
        assert result["inputs"]["kept"] == "1/3"
        assert_close(result.get("points", [result])[0]["error"], 1)
    module = {}
    exec(found["export"], module)
    assert_close(module["solve"](3), 1, 12)
    assert "--kept P" in found["help"] and "The share of the labels that is kept." in found["help"]
    assert "whose label is kept" in found["latex"] and r"\frac{\alpha}{3" in found["latex"]
    assert "--kept is for --method thinned" in found["misplaced"]
