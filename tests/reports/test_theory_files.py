"""A built-in problem, written as a theory's file, is solved by the other root finder to the same digits."""

import pytest
from support import assert_close


@pytest.mark.parametrize(
    "flags",
    [
        "-a tanh --layers 2 --spectrum mp(1/2)",
        "-a erf --task classification --spectrum atoms(1:1/2,3:1/2)",
        "-a tanh --method ridge --lambda 0.1 --spectrum uniform(0,2)",
        "-a erf --loss huber(1/2) --lambda 0.3 --noise 0.1",
        "-a erf --task classification --loss hinge --lambda 0.1 --spectrum mp(2)",
    ],
)
def test_the_file_solves_to_the_same_digits(cli, flags):
    assert cli("equations", *flags.split(), "--format", "toml", "-o", "ours.toml").status == 0
    common = ("--digits", "26", "--format", "json")
    (ours,) = cli("solve", *flags.split(), "--alpha", "2", *common).json["points"]
    (theirs,) = cli("solve", "--model", "ours.toml", "--param", "alpha=2", *common).json["points"]
    assert_close(theirs["observables"]["error"], ours["error"], 25)


@pytest.mark.parametrize(
    "flags", ["-a relu --task classification", "-a tanh --loss huber", "-a sign --committee inf"]
)
def test_what_the_language_cannot_state_is_refused(cli, flags):
    status, out, err = cli("equations", *flags.split(), "--format", "toml")
    assert (status, out) == (2, "") and "file" in err
