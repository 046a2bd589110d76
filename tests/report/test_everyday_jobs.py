"""Finding things on the page, and working through it at the rack."""

import pytest
from reporting import PlannedCluster, finding

from lab import synthetic

LINKS = "[data-name=links]"
PHONE = 360


def search(browser, text):
    browser.type("#search", text)
    return browser.texts("#found .hits button")


@pytest.fixture
def faulty(cluster):
    """Its to-do list has a missing trunk, a narrow link and a host's card."""
    cluster.pull("leaf03", 5)
    cluster.narrow("leaf01", 2)
    cluster.report = cluster.run(findings={"node02": [finding("pcie", "mlx5_0 runs at x8.", device="mlx5_0")]})
    return cluster


def test_one_search_finds_a_host_a_switch_a_port_and_a_cable(browser, faulty):
    browser.open(faulty.page)

    for text, hit, checks, links in (
        ("NODE02.cluster.example", "node02 Host", ["link_degraded", "pcie"], 1),
        ("leaf03", "leaf03 Switch", ["link_missing"], 8),
        ("leaf01 port 2", "leaf01 port 2 Port", ["link_degraded", "pcie"], 1),
        ("leaf01/3", "leaf01 port 3 Port", [], 1),
        ("c-002", "C-002 Cable", ["link_degraded", "pcie"], 1),
    ):
        assert search(browser, text)[0] == hit
        assert sorted(browser.texts("[data-name='its findings'] td[data-title=Check]")) == checks
        assert len(browser.texts("[data-name='its links'] tbody tr")) == links

    search(browser, "node02")
    assert "rack R-node02" in browser.texts("#found .details .note")[0]
    assert browser.texts("[data-name='its links'] td[data-title='Cable ID']") == ["C-002"]
    assert browser.texts("[data-name='its versions'] td[data-title=Version]") == ["24.10-1.1.4.0"]
    assert search(browser, "leaf99") == []


def test_the_search_takes_a_pasted_finding(browser, faulty):
    browser.open(faulty.page)
    [message] = [one["message"] for one in faulty.report["findings"] if one["check"] == "link_degraded"]

    assert search(browser, f"error: {message}") == ["leaf01 port 2 Port", "node02 mlx5_0 Adapter", "C-002 Cable"]

    browser.click("#found .hits button:nth-child(2)")
    assert browser.texts("#found h2") == ["node02 mlx5_0"]


def test_a_pasted_finding_is_looked_for_on_its_own_fabric(browser, cluster, tmp_path):
    scans = []
    for number, folder in enumerate((tmp_path, tmp_path / "fabric-2"), 1):
        folder.mkdir(exist_ok=True)
        scan = synthetic.scan_wiring(folder, cluster.wiring)
        del scan["changed"]
        scans.append({"fabric": number, "host": "node01", "data": scan})
        cluster.narrow("leaf01", 1)
    health = synthetic.record("health") | {"scans": scans}
    report = cluster.report_on([health], [], flow="health", snapshot=tmp_path / "fabric.json")
    browser.open(cluster.page)

    assert search(browser, report["findings"][0]["message"])[0] == "leaf01 port 1 Port on fabric 2"
    assert browser.texts("#found td[data-title=Rate]") == ["1xHDR"]
    assert search(browser, "fabric 1 leaf01 port 1")[0] == "leaf01 port 1 Port on fabric 1"
    assert "No finding is about it." in browser.texts("#found .note")


def test_an_exact_match_comes_first(browser, tmp_path):
    cluster = PlannedCluster(tmp_path, hosts=["gpu10", "agpu1", "gpu11", "gpu1"], radix=4)
    cluster.run()
    browser.open(cluster.page)

    hosts = [hit for hit in search(browser, "gpu1") if hit.endswith("Host")]

    assert hosts == ["gpu1 Host", "gpu10 Host", "gpu11 Host", "agpu1 Host"]
    assert browser.texts("#found h2") == ["gpu1"]


def test_an_item_links_to_its_place_on_the_map_and_back(browser, faulty):
    browser.open(faulty.page)

    browser.click("#item-2 .to-map")

    assert browser.texts(".marker.chosen text") == ["2"] and browser.is_in_view(".marker.chosen")
    assert browser.texts(":focus text") == ["2"]
    browser.click(".marker.chosen")
    assert browser.texts(".todo > li:target .number") == ["2"] and browser.is_in_view("#item-2")


# The markers that are further than a pixel from every bad link.
ASTRAY = """[...document.querySelectorAll(".marker text")].filter((text) => {
    const [x, y] = ["x", "y"].map((name) => Number(text.getAttribute(name)));
    return ![...document.querySelectorAll(".map path.bad")].some((path) =>
        Array.from({length: path.getTotalLength()}, (_, length) => path.getPointAtLength(length))
            .some((point) => Math.hypot(point.x - x, point.y - y) <= 1));
}).map((text) => text.textContent)"""


@pytest.mark.parametrize("width", [1200, PHONE])
def test_markers_stand_on_their_links_and_none_is_dropped_without_a_note(browser, tmp_path, width):
    cluster = PlannedCluster(tmp_path, hosts=120, radix=40)
    for port in range(21, 41, 2):
        for leaf in ("leaf001", "leaf002"):
            cluster.pull(leaf, port)
    for port in range(1, 21, 2):
        cluster.wiring.set_rate(("leaf001", port), ("1xHDR", "2xHDR", "4xEDR", "4xFDR", "1xEDR")[port % 5])
    items = {str(number + 1) for number in range(len(cluster.run()["todo"]))}
    browser.open(cluster.page, width)

    drawn = set(browser.texts(".marker text"))
    assert len(items) >= 20 and browser.evaluate(ASTRAY) == []
    noted = set()
    for note in browser.texts(".unmarked"):
        for span in note.split("of the items ")[1].split(".")[0].split(", "):
            noted |= {str(item) for item in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)}
    assert drawn | noted == items and (noted or width > PHONE)

    last = max(noted or items, key=int)
    browser.evaluate("document.querySelector('#todo .foot button').click()")
    browser.click(f"#item-{last} .to-map")
    assert browser.texts(".marker.chosen text") == [last]


def test_pods_have_names(browser, tmp_path):
    cluster = PlannedCluster(tmp_path, hosts=64, radix=8)
    cluster.narrow("leaf06", 1)
    cluster.run()
    browser.open(cluster.page)

    names = [f"leaf{first:02} to leaf{first + 3:02}" for first in (1, 5, 9, 13)]
    assert browser.texts(".pod title") == [f"{number}: {name}" for number, name in enumerate(names, 1)]
    assert browser.texts("[data-name=pods] tr:nth-child(2) td") == ["2", names[1], "4", "4", "1 "]
    search(browser, "node21")
    assert f"pod 2 ({names[1]})" in browser.texts("#found .details .note")[0]


def test_ticks_survive_a_reload_but_not_the_next_run(browser, faulty):
    browser.open(faulty.page)
    browser.click("#item-2 input")

    browser.open(faulty.page)
    assert browser.texts(".todo > li:has(:checked) .number") == ["2"]

    faulty.run()
    browser.open(faulty.page)
    assert len(browser.texts(".todo > li")) == 2 and browser.texts(":checked") == []


def test_the_keyboard_reaches_the_map(browser, faulty):
    browser.open(faulty.page)
    for _ in range(60):
        browser.press("Tab")
        if browser.texts(".map :focus"):
            break
    assert browser.texts(":focus text") == ["spine01"]

    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        browser.press(key)

    assert browser.texts(":focus text") == ["leaf04"]
    assert browser.evaluate(f"document.querySelector('{LINKS} input').value") == "leaf04"
    assert len(browser.texts(f"{LINKS} tbody tr")) == 8
    browser.press("Tab")
    browser.press("Enter")
    assert browser.texts(".todo > li:target .number") == ["1"]


# What reaches past the screen, and the smallest letters as they are drawn.
TOO_WIDE = """[...document.querySelectorAll("header *, main *")]
    .filter((one) => one.getBoundingClientRect().right > innerWidth + 1).map((one) => one.outerHTML.slice(0, 80))"""
SMALLEST_LETTERS = """Math.min(...[...document.querySelectorAll("p, td, li, .map text")].map((one) =>
    parseFloat(getComputedStyle(one).fontSize) * (one.getScreenCTM?.().a ?? 1)))"""


def test_a_phone_needs_neither_zoom_nor_sideways_scrolling(browser, faulty):
    browser.open(faulty.page, PHONE)
    search(browser, "node02")

    assert browser.evaluate(TOO_WIDE) == []
    # The tables have no heads there, and the plug must not be taken for the cable's other end.
    plug = "document.querySelector('[data-name=cables] td[data-title=Plug]')"
    assert "Plug" in browser.evaluate(f"getComputedStyle({plug}, '::before').content")
    assert browser.evaluate(SMALLEST_LETTERS) >= 10


# WCAG's contrast of each text with what is behind it, and how light the page is.
CONTRASTS = """{
    const lightness = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
        .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0);
    const behind = (one) => one.matches("g > text")
        ? getComputedStyle(one.parentElement.querySelector("rect")).fill
        : getComputedStyle(one).backgroundColor === "rgba(0, 0, 0, 0)" ? behind(one.parentElement)
        : getComputedStyle(one).backgroundColor;
    const hasText = (one) => [...one.childNodes].some((child) => child.nodeType === Node.TEXT_NODE);
    const ratios = [...document.querySelectorAll("header *, nav *, main :not(title)")].filter(hasText).map((one) => {
        const pair = [getComputedStyle(one)[one.matches("text") ? "fill" : "color"], behind(one)].map(lightness);
        return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    });
    [Math.min(...ratios), lightness(behind(document.body))]
}"""


@pytest.mark.parametrize("dark", [False, True])
def test_every_text_can_be_read_in_light_and_dark_mode(browser, faulty, dark):
    faulty.run(acknowledged=[{"node": "leaf01", "port": 2}], findings={"node05": [finding("pcie", "x8", "warning")]})
    browser.open(faulty.page, dark=dark)

    worst, paper = browser.evaluate(CONTRASTS)

    assert worst >= 4.5 and (paper < 0.1) == dark
