"""The stored potentials, by method and task."""

from . import bayes_classification, bayes_regression, logistic, max_margin, square

POTENTIALS = {
    ("bayes", "regression"): bayes_regression.POTENTIAL,
    ("bayes", "classification"): bayes_classification.POTENTIAL,
    ("ridge", "regression"): square.REGRESSION,
    ("ridge", "classification"): square.CLASSIFICATION,
    ("logistic", "classification"): logistic.POTENTIAL,
}
MAX_MARGIN = max_margin.POTENTIAL
