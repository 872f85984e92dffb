from dataclasses import fields
from pathlib import Path
from typing import Any

from pripro.commands.simulate import carry_out
from pripro_simulations import output
from pripro_simulations.attacks.campaign import plan_campaign
from pripro_simulations.attacks.experiment import run_campaign
from pripro_simulations.attacks.options import AttackOptions
from pripro_simulations.options import Options


def run(out: Path = Path("run"), **given: Any) -> None:
    output.check_folder(out)
    attack = AttackOptions(**{each.name: given.pop(each.name) for each in fields(AttackOptions) if each.name in given})
    campaign = plan_campaign(attack, Options(**given))
    runs = attack.seeds * len(campaign.conditions)
    carry_out(campaign.scenario, lambda advance: run_campaign(campaign, advance), out, runs)
