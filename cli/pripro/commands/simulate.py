from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from pripro_server.rounds import Outcome
from pripro_simulations import output
from pripro_simulations.options import Options
from pripro_simulations.scenario import Scenario, build_scenario
from pripro_simulations.simulation import Result, simulate

OnRound = Callable[[Outcome], None]


def run(out: Path = Path("run"), **given: Any) -> None:
    output.check_folder(out)
    scenario = build_scenario(Options(**given))
    carry_out(scenario, lambda advance: simulate(scenario, advance), out)


def carry_out(scenario: Scenario, work: Callable[[OnRound], Result], out: Path, runs: int = 1) -> None:
    for line in (*scenario.labels, *scenario.notes):
        print(line, flush=True)
    with progress_bar(runs * sum(stage.rounds for stage in scenario.plan.stages.values())) as advance:
        result = work(advance)
    result.save(out)
    metrics = result.metrics
    privacy = "no privacy" if metrics["epsilon"] is None else f"ε = {metrics['epsilon']:.2f} spent"
    print(f"{metrics['clients']:,} phones, {privacy}, {metrics['seconds']:.0f} s.")
    print(f"Scores are exact, on {scenario.test_origin}:")
    scores = [f"{each.task}: {each.headline or each.blocks[-1]}" for each in result.assessments]
    for line in result.appendix.lines if result.appendix else scores:
        print(f"  {line}")
    print(f"Report: {out / 'report.html'}")


@contextmanager
def progress_bar(rounds: int) -> Iterator[OnRound]:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), "rounds", TimeElapsedColumn()
    # No refresh thread, because the engine forks.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as progress:
        bar = progress.add_task("enrolling", total=rounds)
        yield lambda outcome: progress.update(bar, description=outcome.round.task, advance=1, refresh=True)
