"""A problem in words, for legends and opening sentences."""

from ..engine.language.options import states_theory
from ..models.networks.options import TARGET_OPTIONS
from ..symbolic.aliases import Inputs, Json
from ..symbolic.document import Code, Echo, Part
from ..theories.catalogue import learner_options, theory_of


def learner_name(inputs: Inputs) -> str:
    """A few words for a legend."""
    return theory_of(inputs).learner_name


def _listed(value: Json) -> Code:
    if isinstance(value, dict):
        value = [f"{name}={text}" for name, text in value.items()]
    return Code(", ".join(value) if isinstance(value, list) else str(value))


def describe_network(inputs: Inputs) -> list[Part]:
    """The depth, the activation, and each input that is not the default."""
    words: list[Part] = [f" with {inputs['layers']} hidden layer{'' if inputs['layers'] == 1 else 's'}"]
    if inputs["activation"]:
        words += [" of ", _listed(inputs["activation"])]
    for each in (*TARGET_OPTIONS, *learner_options()):
        if each.is_echoed and (value := inputs.get(key := each.key)) and value != each.default:
            words += [f", {key}"] if value is True else [f", {key.replace('-', ' ')} ", _listed(value)]
    return words


def describe(inputs: Inputs, noun: str = "") -> Echo:
    """The problem in a sentence. For a user's theory, `noun` says what is shown of it."""
    if states_theory(inputs):
        leads = {"param": ", with ", "assume": ", assuming "}
        words = [part for key, lead in leads.items() if inputs[key] for part in (lead, _listed(inputs[key]))]
        subject = inputs.get("name") or inputs["potential"] or "; ".join(inputs["equation"])
        noun = noun or ("stationary points" if inputs["potential"] else "solutions")
        return Echo(f"The {noun} of ", Code(subject), *words, ".")
    if "task" not in inputs:
        changes = [f", with {key}" for key in ("center", "normalize") if inputs[key]]
        values = [", at ", _listed(inputs["param"])] if inputs["param"] else []
        return Echo("The coefficients of ", Code(inputs["activation"]), *values, *changes, ".")
    learner, (depth, *words) = learner_name(inputs).replace("λ = lambda", "any λ"), describe_network(inputs)
    words += [", with the least error over ", Code(inputs["minimize"])] if inputs.get("minimize") else []
    return Echo(f"{inputs['task'].capitalize()} ({learner}) of a target{depth}", *words, ".")
