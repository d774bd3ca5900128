import json
import shutil

import pytest
from playwright.sync_api import expect
from smears import save_sheet, scored
from support import FIELDS, browser_page, needs_data, put, rows, served, smear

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
    page.fill("#new [name=um_per_pixel]", "0,05 µm")
    page.get_by_role("button", name="Analyze").click()
    open_sample(page, "R&D 17")
    stored = spermorph.open_sample(sample.path.parent / "R&D 17")
    cells = stored.summary()["cells_scored"]
    expect(page.locator("#guidance")).to_contain_text("starts as abnormal")
    expect(page.locator("#sizes")).to_contain_text("µm")

    page.click("#open-field")
    expect(page.locator("#field image")).to_be_visible()
    expect(page.locator("#parts")).to_contain_text("Midpiece")
    is_bare = "x => document.elementFromPoint(x, 400).matches('#field image')"
    page.mouse.click(next(x for x in range(450, 900, 50) if page.evaluate(is_bare, x)), 400)
    expect(page.locator("#count")).to_contain_text(f"of {cells + 1} reviewed")
    press(page, "Escape")
    expect(page.locator("#gallery")).to_be_focused()
    press(page, "u")
    expect(page.locator("#count")).to_contain_text(f"of {cells} reviewed")

    press(page, *["n", "f", "ArrowRight"] * 6, "h", "t", "ArrowRight", "x")
    expect(page.locator(".tile").nth(7)).to_contain_text("Debris")
    press(page, "u")
    expect(page.locator("#count")).to_contain_text(f"7 of {cells} reviewed")
    expect(page.locator(".tile").nth(6)).to_contain_text("Head + Tail")
    pages = int(page.locator("#page").inner_text().split()[-1])
    for number in range(1, pages + 1):
        expect(page.locator("#page")).to_contain_text(f"Page {number} ")
        press(page, "Enter")
    expect(page.locator("#figure")).to_contain_text(f"{round(600 / cells)}%normal forms, reviewed")

    page.click("#open-sign")
    page.fill("#sign [name=who]", "<i>Ünal</i>")
    expect(page.locator("#sign-warnings")).to_contain_text("fewer than the 200")
    page.fill("#sign [name=reason]", "A practice count")
    press(page, "Enter")
    expect(page.locator("#stage")).to_have_text("Final, signed by <i>Ünal</i>")
    page.click("#open-report")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    report = json.loads(download.value.path().read_bytes())
    assert download.value.suggested_filename == "R&D 17-v1-report.json"
    assert (report["stage"], report["counts"]) == ("final", {"normal": 6, "of": cells})

    press(page, "Escape")
    page.click(".brand")
    page.get_by_label("Learn from R&D 17").check()
    page.fill("#learn [name=name]", "our-lab")
    page.get_by_role("button", name="Adapt the model").click()
    expect(page.locator("#learned")).to_contain_text("gives no automatic figure")
    expect(page.locator("#new [name=model]")).to_have_value("our-lab")
    open_sample(page, "R&D 17")
    expect(page.locator("#model")).to_have_text("Model: screen")
    page.click(".brand")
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


def second_browser(page, name):
    """Another person's browser, on the same sample."""
    other = page.context.browser.new_context(viewport=page.viewport_size).new_page()
    other.goto(page.url)
    other.fill("#who", name)
    expect(other.locator(".tile").first).to_be_visible()
    other.locator("#gallery").focus()
    return other


def test_two_people_on_one_cell(page, sample):
    page.fill("#who", "Ann")
    open_sample(page, "S-1")
    press(page, "n", "Enter")
    expect(page.locator("#figure")).to_contain_text("3%")
    bo = second_browser(page, "Bo")
    # Bo's page hears of no change for now, as on a slow network.
    bo.route("**/pulse", lambda route: route.abort())
    press(page, "t")
    expect(page.locator(".tile").first).to_contain_text("Tail")
    expect(bo.locator(".tile").first).to_contain_text("Normal")
    press(bo, "f", "n")
    expect(bo.get_by_role("alert")).to_contain_text("Ann changed cell")
    expect(bo.locator(".tile").first).to_contain_text("Tail")
    press(bo, "ArrowRight", "h")
    expect(bo.locator(".tile").nth(1)).to_contain_text("Head")
    expect(bo.get_by_role("alert")).to_be_visible()
    assert (sample.summary()["percent_normal"], sample.summary()["measure"]) == (0, "normal forms")

    bo.unroute("**/pulse")
    press(page, "ArrowRight", "ArrowRight", "n", "f")
    expect(bo.locator("#figure")).to_contain_text("3%normal forms", timeout=10_000)
    expect(page.locator(".tile").nth(1)).to_contain_text("Head")


def test_a_sign_off_happens_once_locks_the_sample_and_can_be_reopened(page, sample):
    sample.confirm(scored(sample))
    page.fill("#who", "Ann")
    open_sample(page, "S-1")
    page.click("#open-sign")
    for warning in sample.summary()["warnings"]:
        expect(page.locator("#sign-warnings")).to_contain_text(warning["text"])
    page.fill("#sign [name=reason]", "Few cells")
    sample.review(scored(sample)[0], "Normal", complete=True)
    page.click("#sign .primary")
    expect(page.get_by_role("alert")).to_contain_text("changed since")
    expect(page.locator("#sign-summary")).to_contain_text("3% normal forms")
    page.dblclick("#sign .primary")
    expect(page.locator("#stage")).to_contain_text("Final, signed by Ann")
    expect(page.get_by_role("alert")).to_be_hidden()
    revision = sample.summary()["revision"]

    expect(page.locator("#check")).to_be_disabled()
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("signed and locked")
    assert (sample.summary()["revision"], len(sample.summary()["sign_offs"])) == (revision, 1)

    page.click("#reopen")
    page.fill("#step [name=reason]", "A slip")
    press(page, "Enter")
    expect(page.locator("#stage")).to_contain_text("Reopened")
    page.click("#open-sign")
    expect(page.locator("#sign-warnings")).to_contain_text("Reopened by Ann: A slip.")
    page.fill("#sign [name=reason]", "Few cells")
    press(page, "Enter")
    expect(page.locator("#stage")).to_contain_text("Corrected")
    page.click("#open-report")
    expect(page.locator("#downloads")).to_contain_text("Replaced: version 1")


def test_a_conflict_with_the_sheet_is_named_and_settled_in_the_app(page, sample):
    sample.confirm(scored(sample))
    spermorph.report(sample)
    table = rows(sample.path / "cells.csv")
    table[0]["label"] = table[1]["label"] = "Normal"
    save_sheet(sample, table)
    sample.review(1, "RoundHead", who="Bo")
    open_sample(page, "S-1")
    page.click("#open-sign")
    expect(page.locator("#sign-obstacle")).to_contain_text("Bo changed cell 1")
    expect(page.locator("#sign .primary")).to_be_hidden()
    page.click("#keep-reviews")
    expect(page.locator("#sign-summary")).to_contain_text("3% normal head and neck")
    assert "cell 1: Normal" in sample.history()[-2]["detail"]


def drop(page, *paths):
    """Drop files or folders on the page as the desktop does, which no script in the page could."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 500, "data": data})


def test_drops_add_up_and_a_sample_is_repaired(page, sample, tmp_path):
    folder = smear(tmp_path / "slide" / "left", [5, 6]).parent
    put(folder / "notes.txt", "no photograph")
    put(folder / "cut.jpg", b"junk")
    expect(page.locator("#new [name=model]")).to_have_value("screen")
    drop(page, folder)
    expect(page.locator("#new .picker b")).to_contain_text("3 files chosen")
    drop(page, put(tmp_path / "twin.jpg", (folder / "left" / "synthetic-field-5.jpg").read_bytes()))
    expect(page.locator("#new .picker li span:not(:empty)")).to_have_text(
        ["slide/cut.jpg", "slide/left/synthetic-field-5.jpg", "slide/left/synthetic-field-6.jpg", "twin.jpg"]
    )
    page.fill("#new [name=name]", "S-2")
    page.fill("#new [name=um_per_pixel]", "0.7")
    page.click("#new .primary")
    expect(page.get_by_role("alert")).to_contain_text("median head")
    page.fill("#new [name=um_per_pixel]", "")
    page.click("#new .primary")
    open_sample(page, "S-2")
    expect(page.locator("#notices")).to_contain_text("Rejected: cut.jpg. Repeated, and counted once: twin.jpg.")

    page.click("#open-repair")
    page.get_by_label("Remove synthetic-field-5.jpg").dblclick()
    expect(page.locator("#count")).to_contain_text("0 of 8 reviewed")
    page.get_by_label("Dismiss cut.jpg").click()
    expect(page.locator("#notices")).to_be_hidden()
    page.fill("#setup [name=name]", "S-3")
    page.fill("#setup [name=um_per_pixel]", "0,07")
    page.click("#setup .primary")
    expect(page.locator("#title")).to_have_text("S-3")
    expect(page.locator("#repair-status")).to_have_text("Saved.")
    press(page, "n")  # The button has lost the focus, and the key must still not reach a cell behind the dialog.
    drop(page, smear(tmp_path / "more", [7]))
    expect(page.locator("#more .picker b")).to_contain_text("1 file chosen")
    page.get_by_role("button", name="Add to S-3").click()
    expect(page.locator("#count")).to_contain_text("0 of 16 reviewed")
    expect(page.locator(".tile")).to_have_count(16)
    page.reload()
    expect(page.locator("#sizes")).to_contain_text("µm")

    page.click("#open-repair")
    page.click("#void")
    page.fill("#step [name=who]", "Ann")
    page.fill("#step [name=reason]", "The wrong slide")
    press(page, "Enter")
    expect(page.locator("#guidance")).to_contain_text("void. Reason: The wrong slide")


def test_keys_for_the_tail_and_for_exclusions_leave_the_heads_verdict_alone(page, sample):
    open_sample(page, "S-1")
    press(page, "n", "t", "t", "ArrowRight", "n", "x", "x", "ArrowRight", "t", "ArrowRight", "n", "c")
    expect(page.locator(".tile.reviewed span")).to_have_text(
        ["✓ Normal", "✓ Normal", "✓ Abnormal + Tail", "✓ Cytoplasm"]
    )
    press(page, "Enter")
    expect(page.locator("#figure")).to_contain_text("9%normal head and neck")
