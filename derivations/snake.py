"""The appendix of a two-column paper on the Snake activation, x + sin²(ax)/a."""

import drn_symbolic as drn

from . import document

SNAKE, SIGN = "x + sin(a*x)^2/a", "a > 0"
COLUMN = {"line_width": "column"}


def appendix() -> str:
    target = drn.Network(SNAKE, layers=2, center=True, noise="Delta", assume=SIGN)
    bayes = drn.Problem(target)
    logistic = drn.Problem(target, "classification", loss="logistic", lam="lambda")
    numbers = drn.Problem(drn.Network(SNAKE, layers=2, center=True, noise="0.1", param={"a": 1}))
    sections = {
        "Coefficients": drn.Activation(SNAKE, assume=SIGN).coefficients(None, steps=True),
        "Regression": bayes.equations(steps=True, name="Snake"),
        "Many samples": drn.expand(bayes, 3),
        "Logistic classification": logistic.equations(steps=True, only="potential,equations,error"),
        "Values": numbers.sweep("0.5,1,2,4,inf", digits=15),
    }
    fragments = {
        title: result.latex(labels=f"eq:{title.split()[0].lower()}", **COLUMN)
        for title, result in sections.items()
    }
    return document(fragments, columns=2)


OUTPUTS = {"snake.tex": appendix}
