"""All recordings here are synthetic, but for those from the `shared` fixture."""

import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import datetime
from statistics import fmean
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pripro.cli import main
from pripro_client.motion.features import FEATURES, features
from pripro_client.motion.formats import read_recordings
from pripro_client.motion.model import DEFAULT, MotionModel, smoothed
from pripro_client.motion.recognition import Bout, recognise
from pripro_client.motion.training import examples_of, held_out, train
from pripro_client.motion.windows import windows_of
from pripro_common.errors import InputError
from pripro_common.learning.forest import FEATURE, LEFT, RIGHT, THRESHOLD

NOON = datetime(2024, 3, 5, 12)
UNIX_NOON = 1_709_640_000
DAY = "sitting", "walking", "standing"
BOUTS = [Bout(activity, None, 40, 40 * index) for index, activity in enumerate(DAY)]


def samples(activities=DAY, rate=50, seed=0):
    """40 s of each, in g."""
    time = np.arange(40 * rate * len(activities)) / rate
    labels = np.repeat(activities, 40 * rate)
    stride = np.column_stack([0.2 * np.sin(6 * time), 0.5 * np.sin(12 * time), 0.4 * np.cos(6 * time) ** 2])
    xyz = np.where((labels == "sitting")[:, None], [0.3, 0.2, -0.93], [0, 0.99, 0.1])
    xyz = xyz + stride * (labels == "walking")[:, None] + np.random.default_rng(seed).normal(0, 0.003, xyz.shape)
    return pd.DataFrame({"time": time, "x": xyz[:, 0], "y": xyz[:, 1], "z": xyz[:, 2], "label": labels})


def scaled(table, factor):
    return table.assign(**{axis: table[axis] * factor for axis in "xyz"})


def dated(table, form):
    return table.assign(time=(NOON + pd.to_timedelta((table.time * 1000).round(), "ms")).dt.strftime(form))


@pytest.fixture
def save(tmp_path):
    def save(table, name="my samples.csv", **how):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, **{"index": False} | how)
        return path

    return save


@pytest.fixture
def motion(tmp_path, capsys):
    def run(action, *arguments, status=0):
        home = ["--home", tmp_path / "home"] * (action == "classify")
        assert main(["motion", action, *map(str, [*arguments, *home])]) == status
        captured = capsys.readouterr()
        return captured.err if status or "--record" in arguments else captured.out

    return run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motion")
    people = [samples(rate=rate, seed=rate).assign(person=rate) for rate in (20, 50, 100)]
    pd.concat(people).to_csv(folder / "people.csv")
    assert main(["motion", "train", str(folder), "--out", str(folder / "model"), "--window", "5"]) == 0
    return folder / "model"


@pytest.mark.parametrize(
    ("change", "how"),
    [
        (lambda table: table, {}),
        (lambda table: table.drop(columns="label"), {"sep": "\t", "index": True}),
        (lambda table: table.assign(label="flying"), {}),
        (lambda table: scaled(table, 9.81), {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}),
        (lambda table: scaled(table, -1000).round({"x": 0, "y": 0, "z": 0}), {"lineterminator": "\r\n"}),
        (lambda table: table.set_axis(["Time (s)", *(f"Acceleration {a} (m/s^2)" for a in "xyz"), ""], axis=1), {}),
        (lambda table: table.set_axis(["t", "AccX", "AccY", "AccZ", "note"], axis=1), {}),
        (lambda table: table.assign(time=table.time * 1e3), {}),
        (lambda table: table.assign(time=table.time * 1e9 + 7e13), {}),
        (lambda table: table.assign(time=table.time // 1), {}),
        (lambda table: dated(table, "%H:%M:%S.%f"), {}),
        (lambda table: table.sample(frac=1, random_state=0), {}),
        (lambda table: table[::-1], {}),
        (lambda table: pd.concat([table, table]), {}),
        (lambda table: table.assign(x=table.x.mask(table.index % 37 == 6)), {}),
        (lambda table: table.assign(y=table.y.mask(table.index % 37 == 6)), {"na_rep": "NaN"}),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_bouts(change, how, save, model):
    assert recognise(save(change(samples()), **how), model) == BOUTS


@pytest.mark.parametrize("rate", [20, 32, 100, 400])
def test_other_rates_give_the_same_bouts(rate, save, model):
    assert recognise(save(samples(rate=rate)), model) == BOUTS


@pytest.mark.parametrize(
    ("change", "hour"),
    [
        (lambda table: dated(table, "%Y-%m-%d %H:%M:%S.%f"), 12),
        (lambda table: dated(table, "%d.%m.%Y %H:%M:%S"), 12),
        (lambda table: dated(table, "%H:%M:%S.%f").assign(date="2024-03-05"), 12),
        (lambda table: dated(table, "%Y-%m-%dT%H:%M:%S.%f+01:00"), 12),
        (lambda table: dated(table, "%Y-%m-%dT%H:%M:%S.%fZ"), 21),
        (lambda table: table.assign(time=table.time + UNIX_NOON), 21),
        (lambda table: table.assign(time=((table.time + UNIX_NOON) * 1000).round().astype(int)), 21),
    ],
)
def test_bouts_start_on_the_local_clock(change, hour, save, model):
    bouts = recognise(save(change(samples())), model, zone=ZoneInfo("Asia/Tokyo"))
    assert bouts[1] == Bout("walking", NOON.replace(hour=hour, second=40), 40, 40)


@pytest.mark.parametrize(("hole", "spans"), [(2, [(0, 42)]), (60, [(0, 22), (82, 18)]), (300, [(0, 22), (322, 18)])])
def test_no_window_spans_a_hole_and_a_gap_ends_the_stream(hole, spans, save, model):
    table = samples(["walking"])
    path = save(table.assign(time=table.time + hole * (table.time >= 22)))
    windows = windows_of(next(read_recordings(path)), 5)
    assert windows.starts == pytest.approx([0, 5, 10, 15, 22 + hole, 27 + hole, 32 + hole])
    assert list(windows.streams) == [0] * 4 + [hole >= 300] * 3
    assert [(bout.offset, bout.seconds) for bout in recognise(path, model)] == spans


def test_smoothing_outvotes_a_lone_window_but_not_across_a_gap():
    votes = np.array([[1.0, 0], [0.2, 0.8], [1, 0]])
    assert list(smoothed(votes, np.array([0, 0, 0])).argmax(axis=1)) == [0, 0, 0]
    assert list(smoothed(votes, np.array([0, 1, 2])).argmax(axis=1)) == [0, 1, 0]


@given(st.integers(0, 1000), st.sampled_from([1, -1]))
def test_only_posture_depends_on_how_the_phone_lies(seed, sign):
    rng = np.random.default_rng(seed)
    windows = rng.normal([0, 1, 0], 0.3, (2, 250, 3))
    plain = features(windows)
    turned = features(sign * windows @ Rotation.random(random_state=seed).as_matrix())
    assert plain.shape == (2, FEATURES)
    assert turned[:, 3:] == pytest.approx(plain[:, 3:], abs=1e-4)
    assert features(windows * rng.choice([1, -1], 3)) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.assign(**{a: table[a].diff() for a in "xyz"}), "gravity was removed"),
        (lambda table: scaled(table, 0), "gravity was removed"),
        (lambda table: scaled(table, 4096), "the unit is another"),
        (lambda table: table[::10], "sampled at 5 Hz"),
        (lambda table: table.assign(time=table.index), "sampled at 1 Hz"),
        (lambda table: table[:200], "too short"),
        (lambda table: table[:1], "too short"),
        (lambda table: table[table.time % 4 < 3], "no hole"),
        (lambda table: table[:0], "no values"),
        (lambda table: table.assign(z="nan"), "too short"),
        (lambda table: table.drop(columns="time"), "time or timestamp"),
        (lambda table: table.drop(columns="x"), "no column named x, acc_x or the like$"),
        (lambda table: table.drop(columns="y"), "named y"),
        (lambda table: table.assign(x=table.x.astype(object).mask(table.index == 7, "oops")), "row 9: x is 'oops'"),
        (lambda table: table.assign(time=table.index % 2000 / 50), "repeat the same times"),
        (lambda table: table.assign(time=table.time % 40.007), "repeat the same times"),
        (lambda table: table.assign(person=table.label), "3 people"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(change, cause, save):
    with pytest.raises(InputError, match=cause):
        recognise(save(change(samples())))


@pytest.mark.parametrize("name", ["a.csv", "a.dat", "a.zip", "a.parquet"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\x00 nonsense"])
def test_a_missing_empty_or_foreign_file_is_refused(name, content, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        recognise(tmp_path / name)


def check_examples(path, position=None, last="stairs down"):
    examples = examples_of(read_recordings(path, position))
    assert examples.activities == sorted(["sitting", "walking", last])
    assert list(np.bincount(examples.people)) == [12, 12]
    assert examples.activities[examples.labels[examples.features[:, 2].argmax()]] == "sitting"


def test_motionsense_in_its_own_layout_and_as_parquet(save, tmp_path):
    table, whole = samples(), []
    save(pd.DataFrame({"code": [1, 2]}), "own/data_subjects_info.csv")
    for person in 1, 2:
        for trial, (folder, activity) in enumerate([("sit", "sitting"), ("wlk", "walking"), ("dws", "downstairs")]):
            xyz = table[2000 * trial :][:2000][list("xyz")]
            apart = [(0 * xyz + xyz.mean()).add_prefix("gravity."), (xyz - xyz.mean()).add_prefix("userAcceleration.")]
            save(pd.concat(apart, axis=1), f"own/{folder}_{trial}/sub_{person}.csv", index=True)
            whole.append((1000 * xyz).add_suffix("_mg").assign(subject=person, trial=trial, activity=activity))
    pd.concat(whole).to_parquet(tmp_path / "accel.parquet")
    for path in tmp_path / "own", tmp_path / "accel.parquet", save(pd.concat(whole)):
        check_examples(path)


def test_parquet_without_pyarrow_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pripro\[parquet\]"):
        recognise(tmp_path / "accel.parquet")


def test_pamap2_drops_transitions(tmp_path):
    table = scaled(samples([*DAY, "walking"], rate=100), 9.81)
    rows = np.full((len(table), 54), np.nan)
    rows[:, 0], rows[:, 1], rows[:, 21:24] = table.time + 8.38, np.repeat([2, 4, 13, 0], 4000), table[list("xyz")]
    rows[7::50, 21:24] = np.nan
    for person in 101, 102:
        np.savetxt(tmp_path / f"subject{person}.dat", rows, "%.6g")
    check_examples(tmp_path, "chest")
    with pytest.raises(InputError, match="hand, chest, ankle"):
        check_examples(tmp_path, "thigh")


def test_realworld_with_irregular_times_and_further_takes(tmp_path):
    for person in 1, 2:
        (folder := tmp_path / f"proband{person}" / "data").mkdir(parents=True)
        for activity in "sitting", "walking", "climbingup":
            table = scaled(samples([activity] * 2), 9.81)[:2100].drop(columns="label")
            table["time"] = ((table.time + UNIX_NOON) * 1000).round().astype(int) + table.index % 3 * 7
            with zipfile.ZipFile(folder / f"acc_{activity}_csv.zip", "w") as archive:
                archive.writestr(f"acc_{activity}_head.csv", "not read")
                for take, rows in ("", table[:1050]), ("_2", table[1050:]):
                    archive.writestr(f"acc_{activity}{take}_thigh.csv", rows.add_prefix("attr_").to_csv())
    check_examples(tmp_path, last="stair climbing")


def test_a_window_with_two_labels_is_no_example(save):
    assert list(examples_of(read_recordings(save(samples())), 15).labels) == [0, 0, 2, 2, 1, 1]


def test_a_person_is_never_scored_by_a_forest_that_saw_them(save):
    contrary = samples(DAY[:2]).assign(label=np.repeat(DAY[1::-1], 2000), person="b")
    examples = examples_of(read_recordings(save(pd.concat([samples(DAY[:2]).assign(person="a"), contrary]))), 5)
    assert held_out(examples).per_window == {"sitting": 0, "walking": 0}


def test_train_prints_its_scores_and_keeps_other_files(motion, save, tmp_path):
    first, second = (save(samples(np.repeat(DAY, 4), seed=seed), f"{seed}.csv") for seed in (1, 2))
    out = tmp_path / "new" / "model"
    assert "two people" in motion("train", first, "--out", out)
    assert ["macro-F1", "1.000", "1.000"] in map(str.split, motion("train", first, second, "--out", out).splitlines())
    assert "not a motion model" in motion("train", first, "--out", second, status=2)
    assert "label column" in motion("train", save(samples().drop(columns="label")), "--out", out, status=2)
    assert "'=1+1'" in motion("train", save(samples().replace("walking", "=1+1")), "--out", out, status=2)
    assert recognise(save(samples()), out) == BOUTS


def test_classify_writes_csv(motion, save, model):
    path = save(samples(DAY[:2]))
    assert motion("classify", path, "--model", model) == "start,end,activity\n0.00,40.00,sitting\n40.00,80.00,walking\n"
    assert "T15:00:" in motion("classify", path, "--model", model, "--start", "15:00")
    last = motion("classify", path, "--model", model, "--start", "2024-03-05 23:59").splitlines()[-1]
    assert last == "2024-03-05T23:59:40,2024-03-06T00:00:20,walking"
    several = motion("classify", save(samples().assign(trial=np.repeat([1, 2, 3], 2000))), "--model", model)
    assert several.splitlines()[2] == f'0.00,40.00,walking,"{path}, trial 2"'
    assert "--start is 'soon'" in motion("classify", path, "--start", "soon", status=2)
    assert "must be a time" in motion("classify", path, "--start", "2024-03-05", status=2)


def test_bouts_are_recorded_once_and_only_with_a_time(motion, save, model):
    recording = "classify", save(samples(["walking"] * 2)), "--model", model, "--record"
    assert "give --start" in motion(*recording, status=2)
    assert "1 new" in motion(*recording, "--start", NOON)
    assert "0 new" in motion(*recording, "--start", NOON)


def test_the_default_model_is_small_and_needs_no_scikit_learn(save, tmp_path):
    script = "import sys; sys.modules['sklearn'] = None; from pripro.cli import main; sys.exit(main())"
    command = sys.executable, "-c", script, "motion", "classify", save(samples(DAY[::2])), "--home", tmp_path / "home"
    assert subprocess.check_output(command, text=True).split()[1:] == ["0.00,40.00,sitting", "40.00,80.00,standing"]
    assert DEFAULT.stat().st_size < 500_000


@pytest.mark.parametrize(("field", "value"), [(RIGHT, 0), (LEFT, 1e6), (FEATURE, FEATURES), (THRESHOLD, np.nan)])
def test_a_forest_that_loops_or_strays_is_refused(field, value, tmp_path):
    sound = MotionModel.load(DEFAULT)
    (forest := sound.forest.copy())[3, 0, field] = value
    (tmp_path / "model").write_bytes(replace(sound, forest=forest).to_bytes())
    with pytest.raises(InputError, match="damaged forest"):
        MotionModel.load(tmp_path / "model")


def test_what_is_not_a_model_is_refused(tmp_path):
    sound = MotionModel.load(DEFAULT)
    odd = replace(sound, window=7), replace(sound, activities=["=cmd()"] * 6)
    for data in b"", pickle.dumps([]), sound.to_bytes()[:-9], *map(MotionModel.to_bytes, odd):
        (tmp_path / "model").write_bytes(data)
        with pytest.raises(InputError, match="not a whole model"):
            MotionModel.load(tmp_path / "model")


def test_held_out_people_of_motionsense(shared):
    examples = examples_of(read_recordings(shared / "data/motionsense"))
    scores = held_out(examples)
    assert len(scores.per_window) == 6
    assert fmean(scores.smoothed.values()) >= fmean(scores.per_window.values()) >= 0.93
    # The shipped model must be trained again whenever the features change.
    shipped, fresh = (
        model.votes(examples.features).argmax(1) for model in (MotionModel.load(DEFAULT), train(examples))
    )
    assert (shipped == fresh).mean() > 0.99
