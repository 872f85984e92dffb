import csv
import time

import pytest

from pripro.cli import main


@pytest.fixture(params=["UTC", "Pacific/Chatham"])
def machine_zone(request, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def test_every_case_gives_its_expected_hours_also_when_imported_twice(shared, machine_zone, tmp_path, capsys):
    folder = shared / "formats/cases"
    found, expected = {}, {}
    for case in csv.DictReader((folder / "index.tsv").read_text().splitlines(), delimiter="\t"):
        name, device = case["case"], ["device", "--home", str(tmp_path / case["case"])]
        for turn in range(2):
            status = main([*device, "import", str(folder / name / case["input"]), "--timezone", case["timezone"]])
            errors = capsys.readouterr().err
            main([*device, "export"])
            found[name, turn] = status, errors, capsys.readouterr().out
            expected[name, turn] = 0, "", (folder / name / "expected.csv").read_text()
    assert len(found) > 30
    assert found == expected
