"""Inputs with two scales, seen through a sample covariance. How much do a few moments say?"""

from matplotlib.figure import Figure

import drn_symbolic as drn

from . import document

SPEC = "freemul(atoms(1/4: 3/4, 13/4: 1/4), mp(1/5))"


def bayes(spectrum: str) -> drn.Problem:
    return drn.Problem(drn.Network("tanh(2*x)", layers=2, spectrum=spectrum))


def first_moments(count: int) -> str:
    return f"moments({', '.join(map(str, drn.Spectrum(SPEC).moments(count)))})"


def example() -> str:
    return document(
        {
            "The measure": drn.Spectrum(SPEC).summary(moments=4, at=1, digits=15).latex(),
            "Its Bayes errors": bayes(SPEC).sweep("0.5,1,2", digits=15).latex(),
            "Bounds from four moments": bayes(first_moments(4)).sweep("0.5,1,2", digits=15).latex(),
        }
    )


def picture() -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    drn.Spectrum(SPEC).plot(left)
    for count, shade in ((2, "0.88"), (4, "0.7")):
        rows = [
            (p.alpha, p.error_low, p.error_high) for p in bayes(first_moments(count)).sweep("0.02:3:80", 6)
        ]
        alphas, low, high = ([float(value) for value in column] for column in zip(*rows, strict=True))
        right.fill_between(alphas, low, high, color=shade, label=f"bounds from {count} moments")
    bayes(SPEC).curve("0.02:3:100").plot(right, label="Bayes, this spectrum", color="C0")
    bayes("identity").curve("0.02:3:100").plot(right, label="Bayes, Σ = I", color="C3")
    drn.simulate(bayes(SPEC), "0.25:3:12", seeds=40).plot(right, color="C0", label="ridge, d = 400")
    return figure


OUTPUTS = {"structured_inputs.tex": example, "structured_inputs.png": picture}
