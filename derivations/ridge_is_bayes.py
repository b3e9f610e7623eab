"""A symbolic proof, from the generated equations, that ridge and kernel regression reach the Bayes error.

The spectrum is arbitrary: A(t) and A′(t) are free symbols, and B(t) = m₁ − tA(t).
"""

import sympy as sp

import drn_symbolic as drn

t, A, slope = sp.symbols("t A A'")
alpha, rho, eps_r, m_1, D, T, lam = sp.symbols("alpha rho eps_r m_1 D T lambda")
q, m, V, q_hat, m_hat, V_hat = UNKNOWNS = sp.symbols("q m V q_hat m_hat V_hat")


def generated(method: str, **transforms: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
    """The product's equations and error, in the symbols above and with the transforms put in."""
    equations = drn.general_equations("regression", method)
    sides = sp.Dict(
        {sp.Symbol(name): e for name, e in {**equations.equations, "error": equations.error}.items()}
    )
    sides = sides.xreplace({symbol: sp.Symbol(symbol.name) for symbol in sides.free_symbols})
    sides = sides.xreplace({f: transforms[f.func.__name__] for f in sides.atoms(sp.Function)})
    return dict(sides.subs({T: rho * m_1 + eps_r, sp.Symbol("K"): rho / D}))


def learner_error(gain: sp.Expr, floor: sp.Expr, penalty: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The error of a kernel with κ₁² = gain and κ_*² = floor, and the ε_r at which t is its root."""
    s = gain * t
    sides = generated(
        "ridge",
        A=A + floor / s,
        A_prime=slope / gain - floor / s**2,
        B=m_1 - t * A,
        B_prime=-(A + t * slope) / gain,
    )
    error = sides.pop(sp.Symbol("error"))
    residuals = [name - side.subs(lam, s * V_hat) for name, side in sides.items()]
    (point,) = sp.solve(residuals, UNKNOWNS, dict=True, simplify=False)
    (noise,) = sp.solve(s * point[V_hat] - penalty, eps_r)
    return sp.factor(error.subs(point).subs(eps_r, noise)), noise


def bayes_residuals(error: sp.Expr, noise: sp.Expr) -> list[sp.Expr]:
    """Zeros if `error` solves the Bayes equations, with their transforms taken at t = 1/(D q̂)."""
    sides = generated("bayes", B=m_1 - t * A)
    point = {q: sides[q], q_hat: 1 / (D * t)}
    residuals = q_hat - sides[q_hat], error - sides[sp.Symbol("error")]
    return [sp.factor(residual.subs(point).subs(eps_r, noise)) for residual in residuals]


def proof() -> str:
    lines = []
    kappa1, kappa_star = sp.symbols("kappa1 kappa_star")
    for name, gain, floor in (("Ridge", 1, 0), ("Kernel", kappa1**2, kappa_star**2)):
        best = gain * eps_r / rho - floor
        error, noise = learner_error(gain, floor, best)
        residuals = bayes_residuals(error, noise)
        assert residuals == [0, 0]
        assert any(bayes_residuals(*learner_error(gain, floor, 2 * best))), "another λ must fail"
        lines += [
            f"{name} regression at lambda = {best}, for any spectrum:",
            f"  its equations leave one root t, with  eps_r = {sp.factor(noise)}",
            f"  its error is                          {error}",
            f"  the Bayes equations at t leave        {residuals}",
            "",
        ]
    return "\n".join(
        [*lines, "So both have the Bayes error. No learner does better, so that lambda is the best.\n"]
    )


OUTPUTS = {"ridge_is_bayes.txt": proof}
