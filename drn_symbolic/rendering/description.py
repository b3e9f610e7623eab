"""A problem in words, for legends and opening sentences."""

from ..notation.aliases import Inputs, Json
from .document import Code, Echo, Part

_DEFAULTS = {
    "weight-variance": "1", "bias-variance": "0", "readout-variance": "1", "noise": "0",
    "spectrum": "identity", "degree": 1, "center": False, "normalize": False, "student": None,
    "widths": None, "offset": None,
    "channel": None, "flip": None, "prior": None, "intercept": False, "param": None,
}  # fmt: skip


def learner_name(inputs: Inputs) -> str:
    """A few words for a legend."""
    method, widths = inputs["loss"] or inputs["method"], inputs["widths"]
    if method == "bayes":
        return "Bayes"
    kind = "" if not inputs["student"] else "kernel " if widths[-1] == "inf" else "random features, "
    return f"{kind}{method}, " + ("best λ" if inputs["lambda"] == "optimal" else f"λ = {inputs['lambda']}")


def _listed(value: Json) -> Code:
    if isinstance(value, dict):
        value = [f"{name}={text}" for name, text in value.items()]
    return Code(", ".join(value) if isinstance(value, list) else str(value))


def describe(inputs: Inputs) -> Echo:
    """The problem in a sentence."""
    layers = f"{inputs['layers']} hidden layer{'' if inputs['layers'] == 1 else 's'}"
    learner = learner_name(inputs).replace("λ = lambda", "any λ")
    words: list[Part] = [f"{inputs['task'].capitalize()} ({learner}) of a target with {layers}"]
    if inputs["activation"]:
        words += [" of ", _listed(inputs["activation"])]
    for key, default in _DEFAULTS.items():
        if (value := inputs[key]) and value != default:
            words += [f", {key}"] if value is True else [f", {key.replace('-', ' ')} ", _listed(value)]
    words += [", with the least error over ", Code(inputs["minimize"])] if inputs.get("minimize") else []
    return Echo(*words, ".")
