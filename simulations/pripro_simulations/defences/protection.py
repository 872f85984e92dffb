"""Which protections a simulated run has."""

import copy
from dataclasses import dataclass, replace

from pripro_common.model_folder import Published
from pripro_simulations.defences.contract import Defence, Rival

RULES = {
    "check": "the length check",
    "weights": "weights from verdicts and tenure",
    "averaging": "averaging releases over time",
    "hold-back": "holding back outlying releases",
    "own-history": "weighing models against own history",
    "noise": "the privacy noise",
}
UNDEFENDED = frozenset(RULES) - {"noise"}


@dataclass(frozen=True)
class Protection:
    """By default, exactly what a deployment has."""

    without: frozenset[str] = frozenset()
    defence: type[Defence] | None = None
    rival: type[Rival] | None = None
    liars: int = 0
    """What a rival is told."""

    def has(self, rule: str) -> bool:
        # A rival replaces all the protections, but still gets the benefit of every release.
        return rule not in self.without and (not self.rival or rule == "averaging")

    @property
    def switched_off(self) -> list[str]:
        return [rule for rule in RULES if not self.has(rule)]

    @property
    def name(self) -> str:
        if self.rival:
            return f"{self.rival.name} (no privacy)"
        rest = self.without - UNDEFENDED if self.without >= UNDEFENDED else self.without
        parts = ["undefended"] if self.without >= UNDEFENDED else []
        parts += [f"without {rule}" + " (no privacy)" * (rule == "noise") for rule in RULES if rule in rest]
        parts += [f"with {self.defence.name}"] if self.defence else []
        return ", ".join(parts) or "defended"

    @property
    def labels(self) -> list[str]:
        if self.rival:
            return [f"No privacy: {self.rival.name} is a research baseline that reads every upload in the clear."]
        labels = [f"Extra defence: {self.defence.name}."] if self.defence else []
        if off := [RULES[rule] for rule in self.switched_off]:
            labels.append(
                f"{'Undefended' if self.without >= UNDEFENDED else 'Ablation'}. Switched off: {'; '.join(off)}."
            )
        return labels + ["No privacy: this research run adds no noise."] * (not self.has("noise"))


FULL = Protection()


def as_protected(published: Published) -> Published:
    """The models with tasks that behave as the devices of their run did."""
    tasks = {name: copy.copy(task) for name, task in published.tasks.items()}
    for task in tasks.values():
        task.wary = "own-history" not in published.switched_off
    return replace(published, tasks=tasks)
