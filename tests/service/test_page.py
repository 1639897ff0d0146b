"""The page, in headless Chromium."""

import io
import shutil

import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect, sync_playwright
from tests.service.deploy_stack import require

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script><svg onload=alert(1)>"
MONTHS = "".join(f"{y}-{m:02}-01;5,33\n" for y in range(2015, 2021) for m in range(1, 13))
DROP = """([id, name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const drop = new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true});
    document.getElementById(id).dispatchEvent(drop);
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which(require("chromium"))
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens the page. It must raise nothing, break no policy, and ask only its own service."""
    context, faults = browser.new_context(), []

    def open_page(url, prefix=""):
        def forward(route):
            if route.request.url.startswith(f"{url}{prefix}/"):
                return route.continue_(url=route.request.url.replace(prefix, "", 1))
            faults.append(route.request.url)
            return route.abort()

        page = context.new_page()
        page.route("**/*", forward)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.goto(f"{url}{prefix}/")
        return page

    yield open_page
    context.close()
    assert not faults


def press(page, button):
    page.get_by_role("button", name=button).press("Enter")
    page.wait_for_selector("#results:not([hidden], .stale), #error:not(:empty)")


def test_the_example_shows_everything_at_any_width(visit, server, nowcaster, example):
    page, expected = visit(server.url), nowcaster.explain(**example)
    expect(page.get_by_label("API key")).to_be_hidden()
    press(page, "Load example")
    for part in (
        "Cut 25 bp",
        "4.75 to 5.00%",
        "6 for, 2 against",
        "H. Zoe dissented for a lower rate",
    ):
        expect(page.locator("#decision")).to_contain_text(part)
    stable = expected.nowcast.next_meeting.probabilities["stable"]
    expect(page.locator("#next-meeting")).to_contain_text(f"Stable{stable:.0%}")
    expect(page.locator(".sentence")).to_have_text([s.text for s in expected.sentences])
    expect(page.locator(".score")).to_contain_text([s.stance.label for s in expected.sentences])
    expect(page.locator("#redline del").first).to_have_text("at a solid pace")
    expect(page.get_by_role("img", name="to 5.10%, over 48 months")).to_be_visible()
    expect(page.locator("#latency")).to_contain_text(" ms")
    expect(page.locator("#results")).to_be_focused()
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_markup_stays_text(visit, server, example):
    page = visit(server.url)
    page.fill("#statement", f"{example['statement']} {MARKUP}")
    page.fill("#previous_statement", f"{MARKUP} {example['previous_statement']}")
    page.evaluate(DROP, ["rate_history", MARKUP, list(b"5.1\n" * 48)])
    press(page, "Nowcast")
    for place in ("#sentences", "#redline", "#rate-file"):
        expect(page.locator(place)).to_contain_text(MARKUP)
        expect(page.locator(place).locator("img, script, svg")).to_have_count(0)
    assert "default-src 'none'" in server.http.get("/").headers["Content-Security-Policy"]


def test_a_dropped_pdf_and_a_chosen_rate_file_are_read(visit, server, nowcast_body):
    figure, pdf = Figure((24, 1)), io.BytesIO()
    figure.text(0, 0.5, nowcast_body["statement"])
    figure.savefig(pdf, format="pdf")
    rates = {"name": "rates.csv", "mimeType": "text/csv", "buffer": f"date;rate\n{MONTHS}".encode()}

    page = visit(server.url)
    page.get_by_label("Open file: overnight rates").set_input_files(rates)
    page.evaluate(DROP, ["statement", "statement.pdf", list(pdf.getvalue())])
    press(page, "Nowcast")
    expect(page.get_by_label("Release date")).to_be_focused()  # the dated rates need it
    page.get_by_label("Release date").fill("2020-05-06")
    press(page, "Nowcast")
    expect(page.locator("#decision")).to_contain_text("Cut 50 bp")
    expect(page.locator("#history")).to_contain_text("5.33% Apr 2020")
    expect(page.locator("#redline")).to_be_hidden()


def test_an_old_answer_is_never_shown_beside_an_error(visit, server, example):
    page = visit(server.url)
    press(page, "Load example")
    page.fill("#statement", f"May 6, 2020\n\n{example['statement']}")
    page.fill("#rate_history", f"date;EONIA\n{MONTHS}")
    expect(page.get_by_role("status")).to_contain_text("The inputs have changed")
    press(page, "Nowcast")
    expect(page.get_by_role("alert")).to_contain_text("The rates are the ECB's")
    expect(page.locator("#results")).to_be_hidden()

    press(page, "Load example")
    expect(page.locator("#results")).to_be_visible()
    expect(page.locator("#error")).to_be_empty()
    page.evaluate(DROP, ["statement", "cut.pdf", list(b"%PDF-1.7")])
    expect(page.get_by_role("alert")).to_contain_text("cut.pdf")
    expect(page.locator("#results")).to_be_hidden()


def test_a_text_that_is_off_topic_gets_a_warning_and_no_colours(visit, server):
    page = visit(server.url)
    page.fill("#statement", "Whisk the eggs with the sugar, and bake the cake until it is golden.")
    page.fill("#rate_history", "5.1\n" * 48)
    page.get_by_text("other options").press("Enter")
    page.get_by_label("Bank").select_option("ECB")
    press(page, "Nowcast")
    expect(page.get_by_role("list", name="Warnings")).to_contain_text("Warning")
    expect(page.locator("#sentences")).to_be_hidden()


def test_it_works_behind_a_prefix_with_a_key_and_longformer(visit, serve_gated, tiny_longformer):
    server = serve_gated(api_key="s3crét", compare=True, longformer=tiny_longformer)
    page = visit(server.url, prefix="/desk/rates")
    press(page, "Load example")
    expect(page.get_by_role("alert")).to_contain_text("API key")
    page.keyboard.type("s3crét")
    page.keyboard.press("Enter")
    expect(page.locator("#comparison .bars")).to_contain_text("Longformer")
    assert page.url == f"{server.url}/desk/rates/"
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0
