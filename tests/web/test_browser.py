import json
import shutil

import pytest
from playwright.sync_api import expect
from support import FIELDS, browser_page, needs_data, served

import spermorph

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture
def page(sample):
    with served(sample.path.parent) as (address, _), browser_page() as page:
        faults = []
        # A plain Error is a refusal that the page shows. Any other kind is a fault in its scripts.
        page.on("pageerror", lambda error: error.name == "Error" or faults.append(error))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or faults.append(sent.url))
        page.goto(address)
        yield page
        assert faults == []


def open_sample(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.locator("#gallery")).to_be_focused()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


@needs_data
def test_from_real_photographs_to_a_signed_report_and_an_adapted_model(page, sample):
    page.set_input_files("#files", FIELDS[:12])
    page.fill("#new [name=name]", "R&D 17")
    page.fill("#new [name=um_per_pixel]", "0,05")
    page.get_by_role("button", name="Analyze").click()
    open_sample(page, "R&D 17")
    stored = spermorph.open_sample(sample.path.parent / "R&D 17")
    cells = stored.summary()["cells_scored"]
    expect(page.locator("#guidance")).to_contain_text("starts as abnormal")
    expect(page.locator("#sizes")).to_contain_text("µm")

    page.click("#open-field")
    expect(page.locator("#field image")).to_be_visible()
    is_bare = "x => document.elementFromPoint(x, 400).matches('#field image')"
    page.mouse.click(next(x for x in range(450, 900, 50) if page.evaluate(is_bare, x)), 400)
    expect(page.locator("#count")).to_contain_text(f"of {cells + 1} reviewed")
    press(page, "Escape")
    expect(page.locator("#gallery")).to_be_focused()
    press(page, "u")
    expect(page.locator("#count")).to_contain_text(f"of {cells} reviewed")

    press(page, *["n", "f", "ArrowRight"] * 6, "h", "t", "ArrowRight", "x", "u")
    expect(page.locator("#count")).to_contain_text(f"7 of {cells} reviewed")
    expect(page.locator(".tile").nth(6)).to_contain_text("Head + Tail")
    pages = int(page.locator("#page").inner_text().split()[-1])
    for number in range(1, pages + 1):
        expect(page.locator("#page")).to_contain_text(f"Page {number} ")
        press(page, "Enter")
    expect(page.locator("#figure")).to_contain_text(f"{round(600 / cells)}%normal forms, reviewed")

    page.click("#open-sign")
    page.fill("#sign [name=who]", "<i>Ünal</i>")
    press(page, "Enter")
    expect(page.locator("#stage")).to_have_text("Final, signed by <i>Ünal</i>")
    page.click("#open-report")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    report = json.loads(download.value.path().read_bytes())
    assert (report["stage"], report["counts"]) == ("final", {"normal": 6, "of": cells})

    press(page, "Escape")
    page.click(".brand")
    page.get_by_label("Learn from R&D 17").check()
    page.fill("#learn [name=name]", "our-lab")
    page.get_by_role("button", name="Adapt the model").click()
    expect(page.locator("#learned")).to_contain_text("gives no automatic figure")
    expect(page.locator("#new [name=model]")).to_have_value("our-lab")


def test_two_tabs_lose_nothing(page, sample):
    open_sample(page, "S-1")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#gallery")).to_be_focused()
    press(page, "n")
    expect(page.locator("#count")).to_contain_text("1 of 32")
    press(other, "Enter")
    expect(other.locator(".tile.normal")).to_have_count(1)
    expect(other.locator("#figure")).to_contain_text("3%")
    assert sample.summary()["counts"] == {"normal": 1, "of": 32}


def test_a_random_check_hides_the_model_and_gives_a_figure(page):
    open_sample(page, "S-1")
    page.click("#check")
    expect(page.locator("#count")).to_contain_text("0 of 32 checked")
    expect(page.locator("#votes")).to_contain_text("hidden")
    press(page, "n", "Enter")
    expect(page.locator("#figure")).to_contain_text("3%")


def test_a_refusal_says_what_to_do(page):
    page.get_by_role("button", name="Export dataset").click()
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one sample")
