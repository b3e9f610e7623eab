"""The theory's symbols, and the names that keep users' parameters apart from them."""

import re

import sympy as sp

ZERO, ONE = sp.S.Zero, sp.S.One
x, xi, eta, u, lam, m = sp.symbols("x xi eta u lambda m", real=True)
r, s, z, alpha, rho, eps_r, T, K, D, m_1 = sp.symbols("r s z alpha rho eps_r T K D m_1", positive=True)
q, V, w, q_hat, m_hat, V_hat = sp.symbols("q V w q_hat m_hat V_hat", positive=True)
kappa0, kappa1 = sp.symbols("kappa0 kappa1", real=True)
kappa_star, E_sigma2, offset, error = sp.symbols("kappa_star E_sigma2 offset error", nonnegative=True)
c = sp.Symbol("c_l", positive=True)  # not "c", which users write in mp(c)
b_0, c_0 = sp.symbols("b_0 c_0", real=True)  # the target's constant, and the learner's
train_loss, train_error, intercept = sp.symbols("train_loss train_error intercept", real=True)
error_amp, free_energy, mutual_information = sp.symbols("error_amp free_energy mutual_information", real=True)
gain = sp.Symbol("gain", positive=True)  # the factor on σ that keeps a layer's variance
tau = sp.Symbol("tau", positive=True)  # the temperature of a posterior
ACTION, STABILITY = sp.symbols("_action _stability", real=True)  # observables that choose among solutions

# The symbols through which a model passes its quantities to a System. No user's parameter starts with _.
A0, B0, A1, B1 = sp.symbols("_A _B _sA _sB", real=True)  # A less a kernel's floor; B; sA′; sB′
A2, B2 = sp.symbols("_A2 _B2", real=True)  # A + sA′ and B + sB′, whose terms cancel at large s
A3, B3 = sp.symbols("_A3 _B3", real=True)  # the slopes of those two in ln s
TRANSFORMS = A0, B0, A1, B1, A2, B2, A3, B3
LOG_DET = sp.Symbol("_log_det", real=True)  # Λ(s)
ROUNDING = sp.Symbol("_rounding", positive=True)  # the relative size of the last bit
FLOOR, GAIN = sp.symbols("_floor _gain", positive=True)  # a kernel's κ_*² and κ₁²
POWER, RANK, B_AT_0 = sp.symbols("_power _rank _B_at_0", positive=True)  # a feature's variance; A(0⁺); B(0⁺)
EXCESS = sp.Symbol("_excess", positive=True)  # λ − λ_min, so that no digits cancel near the least λ
SCARCITY = 1 / (1 + alpha)  # 0 at α = ∞ alone, and finite at α = 0

LATEX = {
    "train_loss": r"\mathcal{L}_t",
    "train_error": r"\epsilon_t",
    "error_amp": r"\epsilon_{\mathrm{AMP}}",
    "error_gibbs": r"\epsilon_{\mathrm{Gibbs}}",
    "free_energy": r"\mathcal{F}",
    "mutual_information": r"\mathcal{I}",
    "eps_r": r"\epsilon_r",
    "error": r"\epsilon_g",
    "q_hat": r"\hat q",
    "m_hat": r"\hat m",
    "V_hat": r"\hat V",
    "kappa0": r"\kappa_0",
    "kappa1": r"\kappa_1",
    "kappa_star": r"\kappa_*",
    "E_sigma2": r"\langle\sigma^2\rangle",
    "offset": r"\Delta_{\mathrm{off}}",
}
_INDEXED = "r c s m k h M Q P C R U Z chi delta kappa0 kappa1 kappa_star E_sigma2 norm spread signal"
_PLAIN = "x xi u w r s z q m V K D T A B F G L b_0 alpha lambda rho"
_RESERVED = re.compile(
    "|".join([*LATEX, *_PLAIN.split(), r"(student|input|taylor)_\w+"])
    + rf"|({_INDEXED.replace(' ', '|')})_(\d+|\d+_\d+|l|L)"
)


def indexed(name: str, index: int | str) -> sp.Symbol:
    """The quantity `name` of one layer."""
    return sp.Symbol(f"{name}_{index}", real=True)


def is_reserved(name: str) -> bool:
    """Whether the theory has a symbol of this name."""
    return bool(_RESERVED.fullmatch(name)) and not name.endswith("_")


def parameter(name: str, **assumptions: bool) -> sp.Symbol:
    """The symbol of a user's parameter. A name that the theory also uses gains a trailing underscore."""
    return sp.Symbol(name + "_" if is_reserved(name.rstrip("_")) else name, real=True, **assumptions)


def typed_name(symbol: sp.Symbol) -> str:
    """The name under which the user knows a parameter."""
    return symbol.name.removesuffix("_") if is_reserved(symbol.name.rstrip("_")) else symbol.name
