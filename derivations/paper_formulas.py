"""The paper's equations, generated from the potentials, and the constants of its two targets."""

import drn_symbolic as drn

from . import document
from .paper_figures import TARGETS

LEARNERS = {
    "Bayes-optimal regression": ("regression", "bayes"),
    "Bayes-optimal classification": ("classification", "bayes"),
    "Ridge regression": ("regression", "ridge"),
    "Ridge classification": ("classification", "ridge"),
    "Logistic regression": ("classification", "logistic"),
}


def formulas() -> str:
    sections = {title: drn.general_equations(*learner).latex() for title, learner in LEARNERS.items()}
    for name, target in TARGETS.items():
        sections[f"The target of {name}"] = drn.Problem(target).equations(digits=15).latex()
    return document(sections)


OUTPUTS = {"paper_formulas.tex": formulas}
