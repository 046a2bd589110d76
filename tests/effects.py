"""Tables of variables and their effects, for the tests of what users may rely on."""

import re
from dataclasses import dataclass, field

import pytest
import yaml
from running import CHECKOUT

# CI leaves a variable out only where its sign is an absence, which any broken run would also give.
THOROUGHNESS = pytest.mark.parametrize("thorough", [False, pytest.param(True, marks=pytest.mark.full)])


@dataclass(frozen=True)
class Shows:
    """With this value, a run shows what the regular expression `sign` matches. Without the variable, it does not."""

    value: object
    sign: str

    def is_seen_in(self, text):
        return bool(re.search(self.sign, text))


class Hides(Shows):
    """The reverse."""

    def is_seen_in(self, text):
        return not super().is_seen_in(text)


@dataclass(frozen=True)
class Scene:
    """One run on `where`, with the variables of `given` and of `effects`."""

    where: str
    effects: dict
    given: dict = field(default_factory=dict)

    def variables(self, without=None):
        return {**self.given, **{name: effect.value for name, effect in self.effects.items() if name != without}}


def assert_effects(scenes, observe, thorough):
    """`observe` takes a list of (where, variables), and gives the text that each of those runs shows."""
    runs = [
        (scene, without)
        for scene in scenes
        for without in (None, *scene.effects)
        if without is None or thorough or isinstance(scene.effects[without], Hides)
    ]
    texts = observe([(scene.where, scene.variables(without)) for scene, without in runs])
    faults = []
    for (scene, without), text in zip(runs, texts, strict=True):
        if without is None:
            wrong = [f"{name} has no effect: {one}" for name, one in scene.effects.items() if not one.is_seen_in(text)]
        else:
            effect = scene.effects[without]
            wrong = [f"The run looks the same without {without}: {effect}"] if effect.is_seen_in(text) else []
        if wrong:
            print(*wrong, text, sep="\n", end="\n\n")
        faults += wrong
    assert not faults, "\n".join(faults)


def variables_of(scenes):
    return {name for scene in scenes for name in scene.effects}


def declared_variables(role):
    specs = yaml.safe_load((CHECKOUT / "roles" / role / "meta" / "argument_specs.yml").read_text())["argument_specs"]
    return {name for entry_point in specs.values() for name in entry_point.get("options", {})}


def documented_variables(heading):
    """The names in the first column of the tables below that heading of docs/variables.md."""
    page = (CHECKOUT / "docs" / "variables.md").read_text()
    [part] = re.findall(rf"^## {heading}\n(.*?)(?=^## |\Z)", page, re.M | re.S)
    return set(re.findall(r"^\| `(\w+)` \|", part, re.M))
