"""The app as an owner uses it, in Chromium, with axe checking each page."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from pripro_client.home import Home

if not os.environ.get("PRIPRO_TEST_BROWSER"):  # CI sets it, so that nothing here is skipped.
    pytest.importorskip("axe_playwright_python")
    if not shutil.which("chromium"):
        pytest.skip("chromium is absent", allow_module_level=True)

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
QUIET = "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"
SCREENS = {"phone": (390, 844, "light"), "desktop": (1280, 800, "dark")}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("browser") / "home")


@pytest.fixture(scope="module")
def link(served, home):
    with served("--home", home.path) as printed:
        yield printed


@pytest.fixture(autouse=True)
def emptied(home):
    home.forget()


def apple_export():
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0)
    starts = [noon - timedelta(days=day, hours=hour) for day in range(1, 11) for hour in range(-7, 5)]
    records = "".join(
        '<Record type="HKQuantityTypeIdentifierStepCount" sourceName="iPhone" unit="count" '
        f'startDate="{at:%Y-%m-%d %H:%M:%S %z}" endDate="{at:%Y-%m-%d %H:30:00 %z}" value="500"/>\n'
        for at in starts
    )
    me = '<Me HKCharacteristicTypeIdentifierBiologicalSex="HKBiologicalSexFemale"/>'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_US">\n{me}\n{records}</HealthData>'


def choose(page, name, text):
    page.get_by_label("Drop your export").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})


def check_access(page):
    page.wait_for_load_state()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = false)")


@pytest.mark.parametrize("screen", SCREENS)
def test_from_an_empty_home_to_a_plan_an_activity_and_forgetting(browser, link, home, screen):
    width, height, scheme = SCREENS[screen]
    page, asked, complaints = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error))

    def press(role, name, then):
        page.get_by_role(role, name=name).first.press("Enter")
        expect(page.get_by_role("main")).to_contain_text(then)

    page.goto(link)
    expect(page.get_by_role("heading", level=1)).to_have_text("Welcome")
    choose(page, "export.xml", apple_export())
    expect(page.get_by_role("main")).to_contain_text("60,000 steps")
    check_access(page)
    press("button", "Add and continue", "Your profile")
    expect(page.get_by_label("Gender")).to_have_value("female")
    page.get_by_label("Age").fill("42")
    page.get_by_label("Daily step goal").fill("7000")
    check_access(page)
    press("button", "Save and continue", "Your health")
    page.get_by_role("radiogroup", name="Have you exercised").get_by_label("Yes").check()
    page.get_by_role("button", name="No to the rest").click()
    check_access(page)
    press("button", "Save and continue", "Your tastes")
    assert home.owner().health.screened and home.owner().health.active
    page.get_by_label("Activity").fill("yoga")
    press("button", "Add", "What you do")
    check_access(page)

    press("link", "See today's plan", "of 7,000 steps")
    expect(page.get_by_role("img", name="Steps in each hour")).to_be_visible()
    check_access(page)

    press("link", "Week", "Also safe for you")
    session = page.get_by_role("article").first
    session.get_by_text("Log it").press("Enter")
    session.get_by_label("Minutes").fill("25")
    session.get_by_label("How hard").select_option("13")
    press("button", "Save", "Done this week")
    event = home.situation().events[-1]
    assert (event.kind, event.minutes, event.borg) == ("done", 25, 13)
    press("button", "Swap", "Instead of")
    press("button", "Choose", "You chose")
    check_access(page)

    press("link", "History", "6,000")
    check_access(page)
    press("link", "Privacy", "You are in no study")
    check_access(page)
    page.get_by_label("cannot be undone").check()
    press("button", "Erase my data", "are erased")
    assert [each.name for each in home.path.iterdir()] == ["ledger.sqlite"]
    assert all(url.startswith((link, "data:")) for url in asked) and not complaints
    assert page.context.cookies() == []
    page.close()


def test_a_dropped_file_that_needs_a_time_zone_asks_for_it(browser, link, home):
    page = browser.new_page(timezone_id="Europe/Berlin")
    page.goto(link)
    choose(page, "notes.txt", "<b>nothing</b> of use")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt")

    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'utc.csv')); return data }",
        "timestamp,steps\n2024-03-05T09:00:00Z,120\n2024-03-05T10:00:00Z,80\n",
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Berlin")
    page.get_by_label("Time zone").press("Enter")
    expect(page.get_by_role("main")).to_contain_text("200 steps")
    assert home.days().steps[0, 10:12].tolist() == [120, 80]
    page.close()
