"""The explorer page, as the binary serves it, in Chromium."""

import csv
import re
import shutil
from collections.abc import Iterator
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from conftest import Shop
from playwright.sync_api import APIRequestContext, Browser, Locator, Page, Playwright, Route, expect, sync_playwright

# The browser must call nothing but the service.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
AWKWARD_IDS = ["F/4L", "a+b", "50%", "c?d#e&f"]
MARKUP = '<img src="x"> <b>Quokka</b> & tea'


@pytest.fixture(scope="module")
def playwright() -> Iterator[Playwright]:
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright: Playwright) -> Iterator[Browser]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    with playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        yield browser


@pytest.fixture(scope="module")
def url(shop: Shop) -> Iterator[str]:
    with shop.serve() as url:
        yield url


@pytest.fixture
def page(browser: Browser, url: str) -> Iterator[Page]:
    """Fails the test on a script error, or on anything that the content security policy refuses."""
    faults = []
    with browser.new_context(base_url=url, viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults


@pytest.fixture
def api(page: Page) -> APIRequestContext:
    return page.request


@pytest.fixture
def product(api: APIRequestContext) -> Iterator[dict]:
    """A sample product. Its rules are put back afterwards."""
    before = api.get("/rules").json()["rules"]
    yield api.get("/products").json()["products"][0]
    cleared = [rule | {"rule": "none"} for rule in api.get("/rules").json()["rules"] if rule not in before]
    assert not cleared or api.post("/rules", data=cleared).ok


@pytest.fixture
def awkward_products(api: APIRequestContext) -> Iterator[None]:
    assert api.post("/products", data=[{"product_id": id, "title": f"{MARKUP} {id}"} for id in AWKWARD_IDS]).ok
    yield
    for id in AWKWARD_IDS:
        assert api.delete(f"/products/{quote(id, safe='')}").ok


def address_of(product: dict) -> str:
    return f"/#substitutes?product={quote(product['product_id'], safe='')}"


def substitutes(api: APIRequestContext, product: dict, **filters: object) -> list[dict]:
    query = {"product_id": product["product_id"]} | filters
    return api.post("/substitutes", data={"queries": [query]}).json()["results"][0]["substitutes"]


def expect_listed(page: Page, entries: list[dict]) -> None:
    assert entries
    expect(page.locator(".listing:visible .id")).to_have_text([entry["product_id"] for entry in entries])


def rows(page: Page) -> Locator:
    return page.locator(".listing:visible tbody tr")


def a_shopper(shop: Shop) -> str:
    with open(shop.files / "events.csv", newline="") as events:
        return next(row["user_id"] for row in csv.DictReader(events) if row["event"] == "purchase" and row["user_id"])


def test_a_search_by_keyboard_leads_to_substitutes(page: Page, api: APIRequestContext, product: dict) -> None:
    assert "default-src 'self'" in page.goto("/").headers["content-security-policy"]
    page.get_by_label("Search the catalog").fill(product["title"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=product["title"])).to_be_visible()
    expect(page.locator("#product")).to_be_focused()

    expected = substitutes(api, product)
    expect_listed(page, expected)
    best = expected[0]
    cells = [
        f"{best['score']:.2f}",
        best["reason"].replace("_", " ").capitalize(),
        "Confident" if best["confident"] else "Ask first",
        f"{best['price']:.2f}",
        str(best.get("quantity", "–")),
        "In stock",
    ]
    expect(rows(page).first.locator("td:not(.actions)")).to_have_text(cells)


def test_the_store_and_every_filter_reach_the_service(page: Page, api: APIRequestContext, product: dict) -> None:
    store = api.get("/stores").json()["stores"][0]
    excluded = [entry["product_id"] for entry in substitutes(api, product, store_id=store, k=2)]
    page.goto(address_of(product))
    page.get_by_label("Store", exact=True).select_option(store)
    page.locator("summary", has_text="Filters").click()
    page.get_by_label("How many").first.fill("3")
    page.get_by_label("Exclude ids").fill("\n".join(excluded))
    expect_listed(page, substitutes(api, product, store_id=store, k=3, exclude=excluded))

    for field in page.locator("#filters [name]").all():
        if field.get_attribute("type") == "checkbox":
            field.check()
        else:
            field.fill("1")
    with page.expect_response(re.compile("with_tag=no-such-tag")) as refusal:
        page.get_by_label("With tags").fill("no-such-tag")
    expect(page.get_by_role("alert")).to_have_text(refusal.value.json()["error"]["message"])
    documented = api.get("/openapi.json").json()["paths"]["/substitutes/{id}"]["get"]["parameters"]
    sent = parse_qs(urlsplit(refusal.value.url).query)
    assert set(sent) == {parameter["name"] for parameter in documented if parameter["in"] == "query"}

    page.get_by_role("button", name="Clear filters").click()
    expect_listed(page, substitutes(api, product, store_id=store))


def test_a_pin_and_a_block_apply_and_can_be_undone(page: Page, api: APIRequestContext, product: dict) -> None:
    before = substitutes(api, product)
    page.goto(address_of(product))
    rows(page).nth(2).get_by_role("button", name=re.compile("^Pin")).click()
    expect(rows(page).first).to_contain_text("Pinned")
    expect_listed(page, [before[2], *before[:2], *before[3:]])
    rows(page).nth(1).get_by_role("button", name=re.compile("^Block")).press("Enter")
    expect(page.locator("#rules li")).to_have_count(2)
    expect(page.locator("#substitutes button:focus")).to_have_count(1)
    after = substitutes(api, product)
    assert before[0] not in after
    expect_listed(page, after)

    page.get_by_label("Another substitute's id").fill(before[5]["product_id"])
    page.get_by_role("button", name="Block", exact=True).click()
    expect(page.locator("#rules li")).to_have_count(3)

    for left in (2, 1, 0):
        page.get_by_role("button", name="Undo").first.click()
        expect(page.locator("#rules li")).to_have_count(left)
    expect_listed(page, before)


@pytest.mark.usefixtures("awkward_products")
def test_titles_and_ids_stay_text(page: Page, api: APIRequestContext) -> None:
    page.goto("/")
    page.get_by_label("Search the catalog").fill("quokka")
    expect(page.locator("#search-results li")).to_have_count(len(AWKWARD_IDS))
    for id in AWKWARD_IDS:
        page.locator("#search-results").get_by_text(id, exact=True).click()
        expect(page.locator("#product h2")).to_have_text(f"{MARKUP} {id}")
        expect_listed(page, substitutes(api, {"product_id": id}))
    expect(page.locator("main img, main b")).to_have_count(0)


def test_a_shoppers_next_order(page: Page, api: APIRequestContext, shop: Shop) -> None:
    shopper = a_shopper(shop)
    page.goto("/")
    page.get_by_role("link", name="Shopper").click()
    field = page.get_by_role("textbox", name="Shopper id")
    field.fill(shopper)
    field.press("Enter")
    expect_listed(page, api.get(f"/recommendations/{shopper}").json()["products"])
    page.get_by_label("Only products new to them").check()
    expect_listed(page, api.get(f"/recommendations/{shopper}?new_only=true").json()["products"])
    field.fill("no/body+50%")
    field.press("Enter")
    expect(page.get_by_text("no/body+50% has no purchases")).to_be_visible()


def test_models_show_their_figures_and_plots(page: Page, api: APIRequestContext) -> None:
    page.goto("/#models")
    for model in filter(lambda model: model["active"], api.get("/models").json()["models"]):
        card = page.locator(".model", has=page.get_by_role("heading", name=re.compile(f"version {model['version']}$")))
        figures = model["report"]["figures"]
        expect(card.locator("thead .number")).to_have_count(len(figures))
        shown = sorted(float(text) for text in card.locator("td.ours").all_text_contents() if text != "–")
        assert shown == pytest.approx(sorted(figures["model"].values()), abs=0.001)
        expect(card.get_by_role("img", name="Training loss")).to_be_visible()
    expect(page.get_by_role("img", name="Calibration")).to_be_visible()
    assert "NaN" not in page.locator("#models-view").inner_html()


def test_it_asks_for_a_key_and_keeps_it(page: Page, shop: Shop, product: dict) -> None:
    def enter(key: str) -> None:
        page.get_by_role("dialog").get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")

    with shop.serve("--read-key", "key-that-reads", "--write-key", "key-that-writes") as url:
        page.goto(url + address_of(product))
        enter("a-wrong-key")
        expect(page.get_by_role("alert")).to_have_text("That key was refused.")
        enter("key-that-reads")
        expect(rows(page)).to_have_count(10)
        page.reload()
        rows(page).last.get_by_role("button", name=re.compile("^Pin")).click()
        expect(page.get_by_role("alert")).to_have_text("this key does not open writes")

        page.get_by_role("button", name="Key", exact=True).click()
        enter("key-that-writes")
        expect(page.get_by_role("alert")).to_have_count(0)
        rows(page).last.get_by_role("button", name=re.compile("^Pin")).click()
        expect(rows(page).first).to_contain_text("Pinned")


def test_it_works_under_a_path_prefix(page: Page, url: str, product: dict) -> None:
    def proxy(route: Route) -> None:
        if route.request.url.startswith(f"{url}/prefix/"):
            route.fulfill(response=route.fetch(url=route.request.url.replace("/prefix/", "/", 1)))
        else:
            route.abort()

    page.route("**/*", proxy)
    page.goto("/prefix" + address_of(product))
    expect(rows(page)).to_have_count(10)
    page.unroute_all(behavior="wait")


def test_every_view_fits_a_phone(page: Page, product: dict) -> None:
    def assert_fits() -> None:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(address_of(product))
    page.locator("summary", has_text="Filters").click()
    expect(rows(page)).to_have_count(10)
    assert_fits()
    page.get_by_role("link", name="Shopper").click()
    page.get_by_role("textbox", name="Shopper id").fill("anyone")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_count(10)
    assert_fits()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("img", name="Calibration")).to_be_visible()
    assert_fits()
