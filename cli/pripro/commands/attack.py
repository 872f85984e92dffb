from dataclasses import fields
from pathlib import Path
from typing import Any

from pripro.commands.simulate import carry_out
from pripro_common.errors import InputError
from pripro_simulations import output
from pripro_simulations.attacks.campaign import plan_campaign
from pripro_simulations.attacks.experiment import run_campaign
from pripro_simulations.attacks.options import AttackOptions
from pripro_simulations.curious.experiments import EXPERIMENTS, plan_experiment, run_experiment
from pripro_simulations.options import Options


def run(out: Path = Path("run"), **given: Any) -> None:
    output.check_folder(out)
    own = {each.name: given.pop(each.name) for each in fields(AttackOptions) if each.name in given}
    if own["name"] not in EXPERIMENTS:
        _by_liars(AttackOptions(**own), Options(**given), out)
        return
    experiment = EXPERIMENTS[own.pop("name")]
    if own:
        raise InputError(
            f"--{next(iter(own))} is for attacks by liars; {experiment.name} has none, and runs its own baselines"
        )
    scenario = plan_experiment(experiment, Options(**given))
    carry_out(scenario, lambda advance: run_experiment(experiment, scenario, advance), out, experiment.runs)


def _by_liars(attack: AttackOptions, options: Options, out: Path) -> None:
    campaign = plan_campaign(attack, options)
    runs = attack.seeds * len(campaign.conditions)
    carry_out(campaign.scenario, lambda advance: run_campaign(campaign, advance), out, runs)
