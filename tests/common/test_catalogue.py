import csv
import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pripro_common.catalogue.entries import DEFAULT_PATH, MAX_ROWS, Entry, default_catalogue, read_catalogue
from pripro_common.catalogue.tags import HAZARDS, TAGS
from pripro_common.errors import InputError
from pripro_simulations.populations.synthetic_activities import _CATALOGUE as SYNTHETIC

CATALOGUE = default_catalogue()


def tagged(tags, without=frozenset(), under=99):
    wanted = set(tags.split())
    return [each for each in CATALOGUE.entries if wanted <= each.tags and not each.tags & without and each.met < under]


def read(folder, text):
    path = folder / "mine.csv"
    path.write_bytes(text.encode())
    return read_catalogue(path)


def test_every_met_is_that_of_its_compendium_code(shared):
    with (shared / "data/compendium/compendium_2024.csv").open(encoding="utf-8") as file:
        mets = {row["code"]: float(row["met"]) for row in csv.DictReader(file)}
    with DEFAULT_PATH.open(encoding="utf-8") as file:
        expected = {row["name"]: mets[row["code"]] for row in csv.DictReader(file)}
    assert {entry.name: entry.met for entry in CATALOGUE.entries} == expected


def test_the_families_cover_nhanes(shared):
    with gzip.open(shared / "data/nhanes-activities/activities.csv.gz", "rt") as file:
        names = {row["activity"] for row in csv.DictReader(file)}
    assert len(names) == 43
    assert names <= set(CATALOGUE.families)


def test_every_synthetic_activity_is_a_family_or_an_alias():
    assert set(SYNTHETIC) <= {name for entry in CATALOGUE.entries for name in (entry.family, *entry.aliases)}


def test_every_row_is_complete_and_every_tag_is_used():
    for entry in CATALOGUE.entries:
        assert len(entry.tags & {"indoor", "outdoor"}) == 1, entry.name
        assert entry.instruction.endswith("."), entry.name
    assert set().union(*(entry.tags for entry in CATALOGUE.entries)) == TAGS.keys() > HAZARDS
    assert len(TAGS) >= 50
    assert len(CATALOGUE.families) <= 64


@pytest.mark.parametrize(
    ("tags", "without", "under", "least"),
    [
        ("", set(), 99, 170),
        ("yoga", set(), 99, 22),
        ("yoga", HAZARDS, 99, 10),
        ("yoga prenatal", HAZARDS, 6, 3),
        ("seated", HAZARDS | {"weight_bearing"}, 99, 15),
        ("seated upper_body", HAZARDS | {"weight_bearing", "lower_body"}, 2.01, 8),
        ("supported balance", HAZARDS, 2.5, 5),
        ("supported walking", HAZARDS, 2.5, 3),
        ("cycling indoor", HAZARDS, 4.01, 2),
        ("swimming", HAZARDS, 6, 3),
        ("work short_bout indoor", HAZARDS, 3, 15),
        ("", HAZARDS, 3, 45),
        ("", HAZARDS, 6, 60),
    ],
)
def test_there_is_enough_to_choose_from(tags, without, under, least):
    assert len(tagged(tags, without, under)) >= least


def test_there_is_plenty_of_vigorous_activity_indoors():
    assert sum(entry.met >= 6 for entry in tagged("indoor")) >= 25


@pytest.mark.parametrize(
    ("tags", "implied"),
    [
        ("running", "high_impact weight_bearing unsupported_balance"),
        ("jumping", "high_impact weight_bearing unsupported_balance"),
        ("walking", "weight_bearing"),
        ("cycling", "weight_bearing"),
        ("supported", "weight_bearing"),
        ("floor", "weight_bearing"),
        ("cycling outdoor", "fall_risk"),
        ("icy", "fall_risk"),
        ("racket", "fall_risk"),
        ("team running", "contact fall_risk"),
        ("combat", "contact"),
        ("heavy_lift strength", "breath_hold"),
        ("swimming", "water"),
        ("underwater", "water breath_hold"),
    ],
)
def test_a_tag_brings_those_it_implies(tags, implied):
    assert tagged(tags) == tagged(f"{tags} {implied}") != []


@pytest.mark.parametrize(
    ("tag", "excluded"),
    [
        ("low_impact", {"high_impact"}),
        ("short_bout", {"long_bout"}),
        ("everyday", {"advanced", "machine", "contact"}),
        ("seated", {"supported", "floor", "fall_risk", "unsupported_balance"}),
        ("supported", HAZARDS | {"floor"}),
        ("prenatal", HAZARDS),
    ],
)
def test_a_tag_never_meets_its_opposite(tag, excluded):
    assert tagged(tag) == tagged(tag, without=excluded) != []


def test_only_pedalling_loads_the_feet_of_someone_seated():
    assert tagged("seated weight_bearing") == tagged("seated cycling")


def test_balance_work_says_whether_it_is_supported():
    assert not tagged("balance", without={"supported", "unsupported_balance"})


@pytest.mark.parametrize(
    ("names", "hazard"),
    [
        ("football|soccer|rugby|boxing|martial arts class|wrestling|hockey|basketball", "contact"),
        ("football|climbing|skiing|skating|skateboarding|surfing|horseback riding|trampoline", "fall_risk"),
        ("downward dog|standing forward bend|sun salutation|headstand|child's pose|bridge pose|hot yoga", "head_down"),
        ("headstand|lotus|kapalabhati", "advanced"),
        ("kapalabhati", "forceful_breathing"),
        ("kumbhaka|powerlifting|scuba", "breath_hold"),
        ("bench press|bridge pose|sit-ups|backstroke", "supine"),
        ("hot yoga", "hot"),
        ("scuba", "underwater"),
    ],
)
def test_known_hazards_are_on_every_row_of_that_name(names, hazard):
    for name in names.split("|"):
        rows = [entry for entry in CATALOGUE.entries if name in (entry.name, entry.family, *entry.aliases)]
        assert rows, name
        assert [entry.name for entry in rows if hazard not in entry.tags] == []


def test_find_ignores_case_and_spacing():
    for entry in CATALOGUE.entries:
        assert CATALOGUE.find(f" {entry.name.upper().replace(' ', '  ')} ") is entry


def test_a_family_finds_its_own_first_row_but_football_is_soccer():
    found = {family: CATALOGUE.find(family).family for family in CATALOGUE.families}
    assert {asked: got for asked, got in found.items() if asked != got} == {"football": "soccer"}
    assert [CATALOGUE.find(word).family for word in ("run", "swim", "cycling")] == ["running", "swimming", "bicycling"]


def test_a_name_wins_over_an_earlier_alias(tmp_path):
    catalogue = read(tmp_path, "name,met,aliases\nstroll,2,walk|amble\nwalk,3,amble\n")
    assert [catalogue.find(text).name for text in ("walk", "amble")] == ["walk", "stroll"]


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="no activity 'downard dog'; the nearest names are 'downward dog'"):
        CATALOGUE.find("downard dog")


def test_only_name_and_met_are_required(tmp_path):
    catalogue = read(tmp_path, "name,met\nPadel,6\n")
    assert catalogue.entries == (Entry("Padel", 6.0, "padel", (), frozenset(), ""),)
    assert catalogue.families == ("padel",)


def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path):
    clean = read(tmp_path, "name,met,family,aliases,tags\nPadel,6.5,tennis,padel game|pop tennis,indoor ball\n")
    saved = "\ufeffOurs\r\nName;MET;Family;Aliases;Tags\r\n\r\n Padel ;6,5;Tennis;Padel game | pop tennis;Indoor, BALL"
    assert read(tmp_path, saved) == clean


@given(
    tags=st.sets(st.sampled_from(sorted(TAGS.keys() - {"outdoor"}))),
    separator=st.sampled_from([" ", "|", ";", ",", ", ", " | ", "\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_tags_take_any_separator_and_case(tmp_path_factory, tags, separator, case):
    text = f'name,met,tags\npadel,6,"{case(separator.join(sorted(tags)))}"\n'
    assert read(tmp_path_factory.getbasetemp(), text).entries[0].tags == tags


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("padel,,indoor", "met is empty, but every activity needs a MET value"),
        ("padel,n/a,indoor", "met is 'n/a', but every activity needs a MET value"),
        ("padel,0.9,indoor", "must be a number from 1 to 25"),
        ("padel,26,indoor", "must be a number from 1 to 25"),
        ("padel,hard,indoor", "must be a number from 1 to 25"),
        ("padel,6,indoor fall-risk", "'fall-risk' is not a known tag; did you mean fall_risk?"),
        ("padel,6,indoor outdoor", "cannot be both indoor and outdoor"),
        ("Slow  WALK,6,indoor", "the name 'Slow WALK' is repeated from row 2"),
        (",6,indoor", "name is empty"),
    ],
)
def test_a_bad_row_is_refused_with_its_number_and_cause(tmp_path, row, cause):
    with pytest.raises(InputError, match=rf"mine\.csv, row 4: .*{re.escape(cause)}"):
        read(tmp_path, f"name,met,tags\nslow walk,2.8,outdoor\n\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,met\n", "no activities"),
        ("name,tags\npadel,indoor\n", "no column named met"),
        ("name,met\n" + "padel,6\n" * MAX_ROWS, "the limit is 10,000 rows"),
    ],
    ids=["empty", "no met", "too long"],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
