"""The pages in headless Chromium."""

import shutil
from datetime import timedelta
from itertools import pairwise
from urllib.parse import urlencode

import pytest
from playwright.sync_api import sync_playwright

from drci.fake import example
from drci.store import RepoStore, benchmarks
from tests.fake import PASS, failed, pytest_log
from tests.render.builders import report_full_of
from tests.web.sites import store_reports, sweep_into

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 360, "height": 740}
RL = f"/{example.NAME}"
FLAKE = f"test?{urlencode({'name': next(iter(example.COLLECTOR_FLAKE))})}"
PAGES = [
    "/",
    "/help",
    RL,
    *(f"{RL}/{page}" for page in ("pull/414", "overview", "trunk", "flaky", "benchmarks", "search", FLAKE)),
]
HOSTILE = "\"'></title></pre></svg><script>alert(1)</script><img src=x onerror=alert(1) class=planted>{{7*7}}"
FLIP = "\N{RIGHT-TO-LEFT OVERRIDE}"

# The lowest WCAG contrast between any text and the nearest background behind it.
WORST_CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = e => { const c = getComputedStyle(e).backgroundColor;
    return c == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c };
  return Math.min(...[...document.querySelectorAll("body *:not(svg *)")].filter(e => e.textContent.trim())
    .map(e => light(getComputedStyle(e).color) / light(behind(e))).map(r => Math.max(r, 1 / r)));
}"""
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def open_page(browser, visit):
    """Fails the test if a page opens a dialog, breaks its own policy or asks another host for anything."""
    trouble = []

    def open_page(database, **options):
        url = str(visit(database).base_url)
        page = browser.new_page(base_url=url, **options)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or trouble.append(request.url))
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert trouble == []


def test_every_page_fits_a_phone_and_is_legible_in_light_and_dark(open_page, example_database):
    page, backgrounds = open_page(example_database, viewport=PHONE), set()
    for path in PAGES:
        assert page.goto(path).ok
        assert not page.evaluate(OVERFLOWS), path
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(WORST_CONTRAST) >= 4.5, (path, scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_keyboard_leads_from_the_list_to_a_log(open_page, example_database):
    page = open_page(example_database)

    def press(words):
        for _ in range(40):
            page.keyboard.press("Tab")
            if words in page.locator(":focus").inner_text():
                return page.keyboard.press("Enter")
        raise AssertionError(f"the Tab key never reached {words}")

    page.goto(RL)
    press("Skip to the content")
    press("#415")
    page.wait_for_url("**/pull/415")
    assert not page.locator("pre").first.is_visible()
    press("Log excerpt")
    assert page.locator("pre").first.is_visible()


def test_searches_lead_to_a_pull_its_break_and_a_test(open_page, example_database):
    page = open_page(example_database)
    page.goto(RL)
    page.get_by_role("searchbox").fill("ppo")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=ppo")
    page.locator("a.name").click()
    page.get_by_role("link", name="This break").first.click()
    page.get_by_role("link", name="#413").click()
    page.get_by_role("link", name="Search").click()
    page.get_by_role("searchbox").fill("async shutdown")
    page.keyboard.press("Enter")
    page.wait_for_url("**shutdown")
    page.locator(".list a").first.click()
    assert "6 of 96 runs" in page.inner_text(".verdict")


def test_a_short_sha_is_copied_whole(open_page, example_database):
    page = open_page(example_database)
    page.goto(f"{RL}/pull/413")
    sha = page.locator("figcaption .sha").first
    sha.click()
    assert sha.bounding_box()["width"] < 70 and len(page.evaluate("getSelection().toString()")) == 40


@pytest.mark.parametrize("path", [RL, f"{RL}/pull/414"])
def test_the_tab_key_goes_down_the_page(open_page, example_database, path):
    page, bottoms = open_page(example_database), []
    page.goto(path)
    for _ in range(30):
        page.keyboard.press("Tab")
        if "On GitHub" in page.locator(":focus").inner_text():
            break
        bottoms.append(page.evaluate("document.activeElement.getBoundingClientRect().bottom + scrollY"))
    assert len(bottoms) > 10 and all(later > earlier - 30 for earlier, later in pairwise(bottoms))


def test_hostile_jobs_titles_and_logs_stay_text(open_page, hub, repo, database, database_url):
    name = f"{HOSTILE}{FLIP}{'w' * 100}"
    flake, broken, own = (failed(pytest_log({f"t.py::test_{test}": f"KeyError: {name}"})) for test in "abc")
    for age, outcome in enumerate([PASS, flake, PASS, flake, PASS, broken, broken]):
        repo.run(repo.commit(name, author=name, ago=timedelta(hours=9 - age)), name, {name: outcome})
    pull = repo.open_pull(name, branch="<i/class=planted>")
    repo.run(pull, name, {name: own})
    sweep_into(database_url, hub, repo)
    benchmarks.save_times(RepoStore.all(database)[0], "cpu", repo.tip.sha, hub.now(), {HOSTILE: 1.0})
    page = open_page(database, viewport=PHONE, bypass_csp=True)  # so that only the escaping is tested
    chart = f"/benchmarks/history?{urlencode({'name': HOSTILE})}"
    test, search = "/test?name=t.py::test_a", f"/search?{urlencode({'q': HOSTILE})}"
    page.goto(f"/{repo.name}/trunk")
    linked = [
        page.locator(f'a[href*="/{kind}?"]').first.get_attribute("href").partition(repo.name)[2]
        for kind in ("break", "job")
    ]
    for path in ("", "/trunk", "/flaky", "/benchmarks", chart, test, search, *linked, f"/pull/{pull.number}"):
        page.goto(f"/{repo.name}{path}")
        assert HOSTILE in page.inner_text("main") and FLIP not in page.content(), path
        assert (page.locator("script, .planted, [onerror]").count(), page.evaluate(OVERFLOWS)) == (0, False), path
    assert HOSTILE in page.inner_text("details pre")


@pytest.mark.parametrize("text", [HOSTILE, " \tJavaScript:alert(1)"])
def test_a_hostile_report_links_only_to_the_web(open_page, database, text):
    store_reports(database, report_full_of(text))
    page = open_page(database, bypass_csp=True)
    page.goto("/acme/widgets/pull/12")
    assert set(page.evaluate("[...document.links].map(link => link.protocol)")) == {"http:", "https:"}
    assert page.locator("script, .planted, [onerror]").count() == 0


def test_the_next_page_of_the_grid_opens_at_the_grid(open_page, example_database, monkeypatch):
    monkeypatch.setattr("drci.web.pages.COMMITS", range(5, 13))
    page = open_page(example_database, viewport={"width": 1100, "height": 600})
    page.goto(f"{RL}/trunk")
    page.get_by_role("link", name="Next →").click()
    page.wait_for_url("**page=2#commits")
    assert 0 <= page.locator("#commits").bounding_box()["y"] < 100
