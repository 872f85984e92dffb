"""Who can reach the app, and the endpoint for live steps."""

import ssl

import httpx
import numpy as np
import pytest
from starlette.testclient import TestClient

from pripro.ui import keys, live
from pripro.ui.app import application
from pripro.ui.visit import Visit

SAMPLE = {"start": "2024-03-05T09:10:00", "end": "2024-03-05T09:20:00", "steps": "700"}


@pytest.fixture
def bearer(client, visit):
    client.post("steps-key")
    return {"Authorization": f"Bearer {keys.steps_key(visit.home)}"}


def test_nothing_is_read_or_changed_without_the_token_or_from_another_site(client, visit):
    visit.home.set_profile({"age": "42"})
    ways = [
        (f"{visit.origin}/", {}),
        (f"{visit.origin}/{visit.token[:-1]}/", {}),
        (f"{visit.origin}/é/", {}),
        (visit.link, {"Host": "other.example:8737"}),
        (visit.link, {"Origin": "http://127.0.0.1:9000"}),
        (visit.link, {"Origin": "null"}),
    ]
    for root, headers in ways:
        for path in ("", "profile", "everything.zip", "static/app.css"):
            assert client.get(root + path, headers=headers).status_code == 403
        assert client.post(f"{root}forget", data={"sure": "on"}, headers=headers).status_code == 403
    assert client.get("forget?sure=on").status_code == 405
    assert visit.home.owner().age == 42

    headers = client.get("profile").headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert (headers["referrer-policy"], headers["cache-control"]) == ("same-origin", "no-store")


def test_the_steps_key_survives_a_restart_and_opens_nothing_else(client, visit, bearer):
    url, body = f"{visit.origin}/steps", {"samples": [SAMPLE]}
    restarted = TestClient(application(Visit(visit.home, visit.origin)))
    assert [restarted.post(url, json=body, headers=bearer).json()["new"] for _ in range(2)] == [1, 0]
    assert np.nansum(visit.home.days().steps) == visit.home.days().steps[0, 9] == 700
    assert (visit.home.path / keys.STEPS_KEY).stat().st_mode & 0o077 == 0

    for path in ("today", f"{keys.steps_key(visit.home)}/today", "steps/today"):
        assert client.get(f"{visit.origin}/{path}", headers=bearer).status_code == 403
    for wrong in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {visit.token}"}):
        assert client.post(url, json=body, headers=wrong).status_code == 401
    client.post("forget", data={"sure": "on"})
    assert client.post(url, json=body, headers=bearer).status_code == 401


def test_bad_samples_are_refused_whole(client, visit, bearer):
    url = f"{visit.origin}/steps"
    bad = [[SAMPLE | {"steps": -1}], [SAMPLE | {"start": "noon"}], [{}], [SAMPLE] * live.MOST_SAMPLES]
    for samples in bad:
        answer = client.post(url, json={"samples": [SAMPLE, *samples]}, headers=bearer)
        assert answer.status_code == 422 and answer.json()["error"]
    assert client.post(url, content=b" " * (live.MOST_BYTES + 1), headers=bearer).status_code == 413
    assert not len(visit.home.days())


def test_a_phone_gets_tls_from_an_authority_that_lasts(served, visit):
    with served("--home", visit.home.path, "--phone", "127.0.0.1") as link:
        authority = visit.home.path / keys.AUTHORITY
        first, trust = authority.read_bytes(), ssl.create_default_context(cafile=authority)
        assert link.startswith("https://")
        assert "Welcome" in httpx.get(link, verify=trust, follow_redirects=True, trust_env=False).text
    assert keys.certificate(visit.home, "127.0.0.1").stat().st_mode & 0o077 == 0
    assert authority.read_bytes() == first
    keys.certificate(visit.home, "localhost")
    assert authority.read_bytes() != first


def test_the_demo_is_labelled_and_leaves_nothing(served, tmp_path):
    with served("--demo", TMPDIR=str(tmp_path)) as link, httpx.Client(base_url=link, trust_env=False) as client:
        assert link.startswith("http://127.0.0.1:")
        for page in ("today", "week", "history", "history?period=half", "history?period=all", "privacy"):
            assert "a synthetic person" in client.get(page).raise_for_status().text
        assert "cannot join" in client.post("consent", data={"invitation": "x"}).text
        assert list(tmp_path.glob("pripro-demo-*"))
    assert not list(tmp_path.glob("pripro-demo-*"))
