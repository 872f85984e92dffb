import io
import json
import subprocess
import sys
from datetime import date, datetime, timedelta

import pytest

from pripro.cli import main
from pripro_client.home import Home
from support import pripro

CLEAN = "hour,steps\n2024-03-13T00:00,40\n2024-03-13T08:00,1250\n2024-03-13T18:00,750\n"


@pytest.fixture
def device(tmp_path, capsys, monkeypatch):
    def run(*arguments, status=0, typing=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typing))
        assert main(["device", "--home", str(tmp_path / "home"), *map(str, arguments)]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    def take(text, *options, status=0):
        (path := tmp_path / "my steps.csv").write_bytes(text.encode())
        return run("import", path, *options, status=status)

    run.take = take
    return run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    pripro("simulate", "--tasks", "goal,groups,sedentary", "--clients", 40, "--rounds", 2, "--out", out)
    return out / "model"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Steps\n\n\ufeff Timestamp \tSTEPS\r\n3/13/2024 6:00 PM\t750\r\n"
        "3/13/2024 8:10 AM\t1,250\r\n3/13/2024 12:00 AM\t40\r\n",
        "Date;Time;Steps\n13.03.2024;0:00;40\n13.03.2024;8:00;1.250\n;;\n"
        "13.03.2024;18:05;400\n13.03.2024;18:45;350\nTotal;;2.040",
        "date,hour,steps\n2024-03-13,0,40\n2024-03-13,8,1250\n2024-03-13,8,1250\n2024-03-13,9,\n2024-03-13,18,750\n",
        "datetime,steps\n2024-03-12T18:30Z,40\n2024-03-13T02:45:00Z,1250\n2024-03-13T18:00-05:00,750\n2024-03-13T19:00,-1",
    ],
)
def test_a_typed_file_gives_the_same_hours_and_a_second_import_changes_nothing(device, text):
    assert "3 new" in device.take(text, "--timezone", "asia/kolkata")
    assert "0 new, 0 replaced" in device.take(text, "--timezone", "Asia/Kolkata")
    assert device("export") == CLEAN


def test_both_passes_of_the_repeated_autumn_hour_are_added(device):
    device("profile", "timezone=Europe/Berlin")
    device.take("timestamp,steps\n2024-10-27T00:00Z,100\n2024-10-27T01:00Z,100\n2024-10-27T02:00Z,7")
    assert device("export") == "hour,steps\n2024-10-27T02:00,200\n2024-10-27T03:00,7\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hour,steps\n2024-03-14T08:00,5\n2024-03-14T09:00,lots", "row 3: steps is 'lots'"),
        ("hour,steps\n2024-03-14T08:00,5\nyesterday,5", "row 3: hour is 'yesterday'"),
        ("date,steps\n2024-03-14,9000", "not daily totals"),
        ("datetime,steps\n2024-03-14 00:00:00,9000\n2024-03-15 00:00:00,7000", "not daily totals"),
        ("date,time,steps\n03/04/2024,8:00,5", "which is the day"),
        ("hour,steps\n2024-03-14T08:00Z,5", "give --timezone"),
        ("hour,steps\n0224-03-14T08:00,5", "the year must be"),
        ("user,hour,steps\na,2024-03-14T08:00,5\nb,2024-03-14T08:00,5", "2 users"),
        ("when,steps\n2024-03-14T08:00,5", "no column named timestamp"),
        ("hour,steps\n", "holds no steps"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause_and_changes_nothing(device, text, cause):
    device.take(CLEAN)
    assert cause in device.take(text, status=2)
    assert device("export") == CLEAN


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ("age=300", "0 to 125"),
        ("smoking=sometimes", "one of current, former, never"),
        ("colour=red", "no profile key is named 'colour'; there are age"),
        ("timezone=Mars", "Europe/Berlin"),
        ("waking_hours=7", "two times of day"),
        ("goal=0", "1 to 100000"),
        ("age", "KEY=VALUE"),
    ],
)
def test_an_impossible_profile_value_is_refused_with_what_is_allowed(device, pair, cause):
    assert cause in device("profile", "gender=f", pair, status=2)
    assert "empty" in device("profile")


def test_the_profile_is_set_cleared_and_asked_for(device):
    assert device("profile", "Age=42", "goal=7,500", "glaucoma=yes", "time_zone=utc") == (
        "age=42\ngoal=7500\nglaucoma=1\ntimezone=UTC\n"
    )
    assert "goal" not in device("profile", "goal=")
    assert "age=42\ngender=female\nheight_cm=170\n" in device("profile", typing="\nwoman\n170\n")


@pytest.mark.parametrize("at", ["2024-03-13T15:00", "2024-03-13 15:40", "2024-03-14T00:00"])
def test_today_uses_nothing_later_than_its_time(device, model, at):
    days = [f"2024-03-{day:02}T{hour:02}:00" for day in range(1, 20) for hour in range(24)]
    rows = [(hour, f"{hour},{(number * 37) % 900}") for number, hour in enumerate(days)]
    device("load", model)
    device.take("\n".join(["hour,steps", *(row for hour, row in rows if hour[:13] < at.replace(" ", "T")[:13])]))
    before = device("today", "--at", at, "--json")

    device.take("\n".join(["hour,steps", *(row for _, row in rows)]))

    assert device("today", "--at", at, "--json") == before
    assert {"steps", "goal", "probability", "replanned", "plan", "sedentary"} <= json.loads(before).keys()
    assert "estimated from your steps" in device("today", "--at", at)


def test_a_failed_load_keeps_the_models_that_were_there(device, model, tmp_path):
    assert "Synthetic data" in device("load", model)
    assert "Synthetic data" in device("week")
    before = device("today", "--at", "2024-03-13T09:00", "--json")
    (broken := tmp_path / "broken").mkdir()
    for path in model.iterdir():
        (broken / path.name).write_bytes(path.read_bytes()[: -9 if path.stem == "sedentary" else None])
    assert "cut short" in device("load", broken, status=2)

    (broken / "sedentary.safetensors").write_bytes((model / "sedentary.safetensors").read_bytes())
    manifest = json.loads((model / "manifest.json").read_text()) | {"switched_off": ["noise"]}
    (broken / "manifest.json").write_text(json.dumps(manifest))
    assert "research run without noise" in device("load", broken, status=2)

    assert device("today", "--at", "2024-03-13T09:00", "--json") == before
    assert "erased" in device("forget")
    assert "No published" in device("today")


def test_today_needs_no_heavy_library(device, model, tmp_path):
    device("load", model)
    device.take(CLEAN)
    check = "import sys; from pripro.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", check, "device", "--home", tmp_path / "home", "today"], capture_output=True
    )
    assert b"Steps: 0" in done.stdout
    assert not {b"torch", b"sklearn", b"pandas", b"flwr", b"tenseal"} & set(done.stderr.split())


CALENDAR = """BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:1
SUMMARY:Secret meeting
DTSTART;TZID=America/New_York:{year}0101T090000
DURATION:PT2H
RRULE:FREQ=DAILY
EXDATE;TZID=America/New_York:{year}0103T090000
END:VEVENT
BEGIN:VEVENT
UID:2
DTSTART;VALUE=DATE:{year}0102
END:VEVENT
END:VCALENDAR
""".format(year=date.today().year)


def test_a_calendar_gives_office_hours_and_nothing_else_is_kept(device, tmp_path):
    device("profile", "timezone=Europe/Berlin")
    (path := tmp_path / "work.ics").write_text(CALENDAR)
    device("import", path)
    path.write_text(CALENDAR[:150])
    assert "not a whole iCalendar file" in device("import", path, status=2)
    path.write_text(CALENDAR.replace("DURATION:PT2H\nRRULE:FREQ=DAILY", "DTEND:99991231T235959Z"))
    assert "work.ics" in device("import", path, status=2)

    home, year = Home(tmp_path / "home"), date.today().year
    busy = [home.situation(datetime(year, 1, day, hour)).context.office_hours for day in (2, 3) for hour in (9, 15)]
    assert busy == [False, True, False, False]
    assert b"Secret" not in (home.path / "device.sqlite").read_bytes()


def test_feedback_and_tastes_shape_the_week(device):
    device("profile", "age=35", "screened=1", "activity_rating=6", "gender=male", "bmi=23")
    assert "Noted 2 answers" in device("tastes", typing="yoga, dancing\n")
    device("feedback", "chosen", "Easy", "lap", "swimming")
    assert "Instead of" in device("feedback", "rejected", "tennis")
    device("feedback", "done", "swimming", "--minutes", 30, "--borg", 12)

    week = json.loads(device("week", "--json", "--place", "home", "--weather", "rain"))

    assert "easy lap swimming" in [each["name"] for each in week["programme"]]
    assert week["done_met_minutes"] > 100
    assert device("week").count("no medical device") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("feedback liked swiming", "nearest names are 'swimming'"),
        ("feedback done yoga", "needs --minutes"),
        ("feedback done yoga --minutes 20 --borg 4", "from 6"),
        ("feedback liked yoga --minutes 20", "only with done"),
        ("week --weather sunny", "one of clear"),
        ("week --heat-index 104", "°C"),
        ("today --place moon", "one of home"),
        ("today --at noonish", "2024-03-05T15:00"),
    ],
)
def test_bad_options_are_refused_with_the_cause(device, arguments, cause):
    assert cause in device(*arguments.split(), status=2)


def test_the_end_of_a_fever_starts_48_hours_of_rest(device):
    device("profile", "age=30", "screened=1", "fever=1")
    device("profile", "fever=0")
    assert json.loads(device("week", "--json"))["safe"] == []
    later = json.loads(device("week", "--json", "--at", (datetime.now() + timedelta(days=3)).isoformat()))
    assert 0 < max(each["met"] for each in later["safe"]) < 3


def test_an_operator_can_replace_the_catalogue_and_a_bad_one_changes_nothing(device, tmp_path):
    (path := tmp_path / "ours.csv").write_text("name,met,tags\nGarden stroll,2.3,outdoor walking weight_bearing\n")
    device("catalogue", path)
    path.write_text("name,met,tags\nA,2,indoor\nB,,indoor\n")
    assert "row 3" in device("catalogue", path, status=2)

    assert [each["name"] for each in json.loads(device("week", "--json"))["programme"]] == ["Garden stroll"]
    device("catalogue", "--reset")
    assert len(device("catalogue").splitlines()) >= 150


def test_screening_counts_only_once_every_question_is_answered(device):
    assert "screened" not in device("profile", typing="\n" * 9 + "no\n" * 23 + "\n")
    assert "screened=1" in device("profile", typing="\n" * 32 + "no\n")


def test_a_head_cold_says_nothing_of_the_next_infection(device):
    device("profile", "age=30", "screened=1", "infection=1", "head_cold=1")
    assert json.loads(device("week", "--json"))["safe"]
    assert "head_cold" not in device("profile", "infection=0")
    device("profile", "infection=1")
    assert json.loads(device("week", "--json"))["safe"] == []


@pytest.mark.parametrize("news", ["symptoms=1", "heart_disease=1"])
def test_a_clearance_ends_when_health_changes(device, news):
    device("profile", "age=50", "screened=1", "diabetes=1", "cleared=1")
    assert "cleared=1" in device("profile", "diabetes=1", "weight_kg=80")
    assert "cleared" not in device("profile", news)
