"""A problem in words, for legends and opening sentences."""

from ..symbolic.aliases import Inputs, Json
from ..symbolic.document import Code, Echo, Part

_DEFAULTS = {
    "weight-variance": "1", "bias-variance": "0", "readout-variance": "1", "noise": "0",
    "spectrum": "identity", "degree": 1, "center": False, "normalize": False, "student": None,
    "widths": None, "offset": None,
    "channel": None, "flip": None, "prior": None, "intercept": False, "param": None,
    "temperature": None, "committee": None, "target-widths": None, "readout": None,
}  # fmt: skip


def learner_name(inputs: Inputs) -> str:
    """A few words for a legend."""
    method, widths = inputs["loss"] or inputs["method"], inputs["widths"]
    if method == "bayes":
        return "Bayes"
    if method == "gibbs":
        return "posterior mean"
    kernel = "NTK " if inputs.get("kernel") == "ntk" else "kernel "
    kind = "" if not inputs["student"] else kernel if widths[-1] == "inf" else "random features, "
    return f"{kind}{method}, " + ("best λ" if inputs["lambda"] == "optimal" else f"λ = {inputs['lambda']}")


def _listed(value: Json) -> Code:
    if isinstance(value, dict):
        value = [f"{name}={text}" for name, text in value.items()]
    return Code(", ".join(value) if isinstance(value, list) else str(value))


def describe_network(inputs: Inputs) -> list[Part]:
    """The depth, the activation, and each input that is not the default."""
    words: list[Part] = [f" with {inputs['layers']} hidden layer{'' if inputs['layers'] == 1 else 's'}"]
    if inputs["activation"]:
        words += [" of ", _listed(inputs["activation"])]
    for key, default in _DEFAULTS.items():
        if (value := inputs.get(key)) and value != default:
            words += [f", {key}"] if value is True else [f", {key.replace('-', ' ')} ", _listed(value)]
    return words


def describe(inputs: Inputs) -> Echo:
    """The problem in a sentence."""
    learner, (depth, *words) = learner_name(inputs).replace("λ = lambda", "any λ"), describe_network(inputs)
    words += [", with the least error over ", Code(inputs["minimize"])] if inputs.get("minimize") else []
    return Echo(f"{inputs['task'].capitalize()} ({learner}) of a target{depth}", *words, ".")
