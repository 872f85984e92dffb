import pytest

from pripro_common.describe import describe
from pripro_common.errors import InputError
from pripro_common.plan import Plan
from pripro_common.study import Study
from pripro_common.study_file import read_study, study_text
from pripro_common.tasks.registry import known_tasks
from support import REGISTRY


def read(tmp_path, text, registry=REGISTRY):
    (path := tmp_path / "study.toml").write_bytes(text.encode())
    return read_study(path, registry)


def test_a_written_study_reads_back_to_the_same_rounds(tmp_path):
    known = known_tasks()
    plan = Plan(Study(name='Walk "more"\n[x]', epsilon=2.5, tasks={name: {} for name in known}), known)

    again = Plan(read(tmp_path, "\ufeff" + study_text(plan).replace("\n", "\r\n"), known), known)

    assert again.study.name == plan.study.name
    assert [(r.task, r.length, r.noise_scale) for r in again.rounds(1)] == [
        (r.task, r.length, r.noise_scale) for r in plan.rounds(1)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# epsilon\nname = 'epsilon'\nepsilon = 0\n[tasks.echo]", r"line 3: epsilon: expected float > 0.0, got 0"),
        ("epsilon = nan\n[tasks.echo]", "line 1: epsilon"),
        ("epsilon = 'four'\n[tasks.echo]", "line 1: epsilon: expected float, got str"),
        ("epsilon = 1e-4\n[tasks.echo]", "line 1: epsilon: it leaves too little"),
        ("\nepsilom = 2\n[tasks.echo]", "line 2: epsilom: no such setting; there are name, epsilon"),
        ("participants = 5\n[tasks.echo]", "line 1: participants: 5 people are too few"),
        ("[tasks.echo]\nrounds = 2\n[tasks.second]\nrounds = 0", "line 4: tasks.second.rounds: expected int >= 1"),
        ("[tasks.echo]\nlength = 2_000_000", "line 1: tasks.echo: it would send 2,000,000 numbers"),
        ("\n[tasks.eco]", "line 2: tasks.eco: no such task; there are echo, second"),
        ("name = 'x'", "tasks: the study has none"),
        ("name = 'x'\nepsilon = 4,0", "not valid TOML.*line 2"),
    ],
)
def test_a_broken_study_is_refused_with_its_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"study\.toml.*{message}"):
        read(tmp_path, text)


def test_tasks_run_after_those_they_need_and_share_the_budget():
    plan = Plan(Study(tasks={"second": {"share": 3.0}, "echo": {}}), REGISTRY)

    assert [(name, stage.share) for name, stage in plan.stages.items()] == [("echo", 0.25), ("second", 0.75)]
    words = " ".join(describe(plan))
    assert "second takes 75% of the budget" in words
    assert "ε = 4.00" in words
