import msgspec
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import asdict

from pripro_common.errors import InputError
from pripro_common.person import Profile
from pripro_simulations.populations.synthetic import synthetic_population


@pytest.fixture(scope="module")
def people():
    return list(synthetic_population(800, seed=0).people.values())


@pytest.fixture(scope="module")
def activities(people):
    return pd.DataFrame(
        asdict(activity) | {"user": user, "age": person.profile.age}
        for user, person in enumerate(people)
        for activity in person.activities
    )


def test_a_person_depends_only_on_the_seed_and_their_number():
    def third(population):
        assert (population.source, population.synthetic) == ("synthetic", True)
        person = population.people["synthetic-00003"]
        return person.profile, person.activities, person.days.steps.tobytes()

    assert third(synthetic_population(5, 1)) == third(synthetic_population(1, 1, first=3))
    assert third(synthetic_population(5, 1)) != third(synthetic_population(5, 2))


@pytest.mark.parametrize("options", [{"count": 0}, {"count": 10**9}, {"days": 0}, {"days": 10**9}, {"seed": -1}])
def test_impossible_sizes_are_refused(options):
    with pytest.raises(InputError):
        synthetic_population(**{"count": 5, "seed": 0} | options)


def test_profiles_are_valid_and_partly_unknown(people):
    profiles = [person.profile for person in people]
    assert msgspec.json.decode(msgspec.json.encode(profiles), type=list[Profile]) == profiles
    assert 0.02 < np.mean([profile.age is None for profile in profiles]) < 0.12


def test_days_have_plausible_totals_and_gaps(people):
    steps, worn, sedentary = (
        np.concatenate([getattr(person.days, name) for person in people])
        for name in ("steps", "wear_minutes", "sedentary_minutes")
    )
    low, median, high = np.nanpercentile(steps.sum(axis=1), [5, 50, 95])
    assert 1500 < low < 3500 and 6000 < median < 9000 and 14_000 < high < 22_000
    assert 0.01 < np.isnan(steps).mean() < 0.1
    assert 0.9 < len(steps) / (14 * len(people)) < 0.99
    assert not (sedentary > worn).any()
    assert 0.5 < np.nansum(sedentary) / np.nansum(worn) < 0.8


def test_people_walk_at_different_times(people):
    peaks = [np.nansum(person.days.steps, axis=0).argmax() for person in people]
    assert (np.histogram(peaks, [5, 11, 17, 24])[0] > 0.15 * len(people)).all()


def test_a_good_day_tends_to_follow_a_good_day():
    people = synthetic_population(40, seed=0, days=120).people.values()
    assert np.mean([pd.Series(np.nansum(person.days.steps, axis=1)).autocorr() for person in people]) > 0.1


def test_older_people_walk_less_and_do_gentler_things(people, activities):
    walking = pd.DataFrame({"age": person.profile.age, "steps": np.nanmean(person.days.steps)} for person in people)
    assert walking.age.corr(walking.steps) < -0.3
    assert activities.age.corr(activities.met) < -0.2


def test_each_person_does_a_few_of_many_activities(activities):
    assert activities.name.nunique() >= 30
    assert activities.groupby("user").size().between(10, 30).all()
    assert activities.groupby("user").name.nunique().between(4, 9).mean() > 0.8


@pytest.mark.parametrize("context", ["place", "weather", "office"])
def test_context_tells_what_a_person_will_do(activities, context):
    rows = activities.assign(office=(activities.weekday < 5) & activities.hour.between(9, 16)).dropna(subset=context)

    def match_rate(labels):
        """How often two rows of one person, in one context, hold the same activity."""
        alike, pairs = (rows.groupby(keys).size() for keys in (["user", labels, "name"], ["user", labels]))
        return (alike * (alike - 1)).sum() / (pairs * (pairs - 1)).sum()

    labels = rows[context].to_numpy()
    gain = match_rate(labels) / match_rate(np.random.default_rng(0).permutation(labels))
    assert gain > {"place": 1.6, "weather": 1.15, "office": 1.03}[context]
