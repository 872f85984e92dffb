import json
import subprocess
import sys

from pripro_simulations.populations.folder import load_population, save_population
from support import pripro


def test_the_private_model_rivals_trees_on_pooled_raw_data(shared, tmp_path):
    test, train = load_population(shared / "data/nhanes-week").split(250, seed=11)
    save_population(train, tmp_path / "train")
    save_population(test, tmp_path / "test")
    answers = tmp_path / "answers.csv"

    pripro("simulate", "--data", tmp_path / "train", "--seed", 0, "--out", tmp_path / "run")
    pripro("evaluate", "goal", "--model", tmp_path / "run/model", "--data", tmp_path / "test", "--out", answers)

    scorer = [sys.executable, shared / "tools/score_goal.py", tmp_path / "test", "--train", tmp_path / "train"]
    scores = json.loads(subprocess.check_output([*scorer, "--predictions", answers]))["all"]
    assert scores["predictions"]["brier"] <= 1.02 * scores["pooled trees"]["brier"]
    assert scores["predictions"]["calibration_error"] <= 0.03
