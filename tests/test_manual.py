"""The examples in the README and the docs, run page by page in an empty folder."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "derivations" / "README.md"]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    return re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', page.read_text("utf-8"), re.M | re.S)


def run_session(cli, text):
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", text, re.M):
        program, *words = shlex.split(command, comments=True)
        if program == "drn":
            status, out, _ = cli(*words)
        else:
            done = subprocess.run([sys.executable, "-m", program, *words], capture_output=True, text=True)
            status, out = done.returncode, done.stdout
        assert status == int(command.partition("# status ")[2] or 0), command
        assert doctest.OutputChecker().check_output(expected, out, OPTIONS), f"{command}\n{out}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples(cli, page):
    names = {}
    for kind, title, text in blocks(page):
        if title:
            Path(title).write_text(text, "utf-8")
        elif kind == "console":
            run_session(cli, text)
        elif kind == "pycon":
            example, report = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0), []
            result = doctest.DocTestRunner(optionflags=OPTIONS).run(
                example, out=report.append, clear_globs=False
            )
            assert result.attempted and not result.failed, "".join(report)
            names = example.globs


def test_links_lead_somewhere():
    pattern = re.compile(r'(?<!")\]\((?!https:)(.+?)\)')
    links = [(page, link) for page in PAGES for link in pattern.findall(page.read_text("utf-8"))]
    assert len(links) > 20
    for page, link in links:
        name, _, heading = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), (page, link)
        assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text("utf-8").lower(), link


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^(uv run .*pytest.*?) *#", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
