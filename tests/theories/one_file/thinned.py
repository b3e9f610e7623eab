"""A built-in theory in one file: Bayes regression when only a share of the labels is kept."""

from dataclasses import dataclass, replace

from drn_symbolic.errors import InputError
from drn_symbolic.options import option
from drn_symbolic.symbolic.document import sentence
from drn_symbolic.theories.bayes import REGRESSION
from drn_symbolic.theories.builtin import BuiltIn


@dataclass(frozen=True)
class Thinned(BuiltIn):
    kept: str = option("The share of the labels that is kept.", "P", "1", scope="--method thinned")

    methods = ("thinned",)
    learner_name = "Bayes on some labels"

    def model(self, setup):
        if setup.method.has_labels:
            raise InputError("--method thinned covers regression alone.")
        kept = setup.parameters.positive(self.kept, "--kept")
        return setup.model(replace(REGRESSION, channel=kept * REGRESSION.channel, continuous=kept))

    def learner_words(self, has_labels):
        return sentence(
            "the learner predicts the posterior mean {y_hat:new}, from those whose label is kept."
        )
