"""The HTML pages of `cluster` and `fabric`, as Chromium shows them."""

import itertools
import re

import fabrics
import pytest
from browser import Browser
from nodes import Nodes
from test_fabric_files import printed
from tool import run
from tree import KIB

MARKUP = "</script><img src=x onerror=alert(1)><b>\"'&amp;"
BOX = "one.getBoundingClientRect().toJSON()"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


def page_of(saved):
    return run("cluster", "--from", saved, "--format", "html").stdout


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Of cn01 to cn12, cn03 has a narrow link, cn05 a low limit, cn11 is unreachable and cn12 was not checked."""
    nodes = Nodes(tmp_path_factory.mktemp("nodes")).healthy(10, rails=2, name="cn")
    nodes[3].port("mlx5_1", rate="25 Gb/sec (1X EDR)").write("proc/sys/kernel/osrelease", "6.1.0")
    nodes[5].process("self", "ibdoctor", 64 * KIB)
    saved = nodes.save()
    for name in "cn11.unreachable", "cn12.not-checked":
        (saved / name).write_text("no answer")
    return page_of(saved)


@pytest.fixture(scope="module")
def fabric_page():
    return printed("html", fabrics.two_levels().unplug("leaf2", 9).set_rate("cn20-0", 1, "4xEDR"))


def shown(browser, selector):
    return [text for text in browser.each(selector, "one.checkVisibility() && one.textContent") if text]


def test_it_says_how_many_are_bad_and_when_it_was_made(browser, page):
    assert shown(browser.open(page), "#verdict strong") == ["3 of 12 nodes are bad; 1 not checked"]
    assert [bool(re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d", time)) for time in shown(browser, "time")] == [True, True]


def test_each_node_has_a_view_that_leads_to_its_most_telling_finding(browser, page):
    browser.open(page).click("[title^=cn02]")
    assert shown(browser, "#node h3, #node li, #node td:first-child") == ["cn02: healthy", "mlx5_0:1", "mlx5_1:1"]
    assert "25 Gb/s (1X)" in shown(browser.click("[title^=cn03]"), "#node td")
    assert shown(browser.click("#node a"), ":target h3")[0].startswith("warning[link-degraded]")


SEARCHES = {
    " CN03 ": "cn03",
    "n1": "cn10 cn11 cn12",
    "CN[02-04,11]": "cn02 cn03 cn04 cn11",
    "cn0[1-2],cn12 cn1": "cn01 cn02 cn12",
    "*2": "cn02 cn12",
    "cn(*[\\": "",
}


@pytest.mark.parametrize("text", SEARCHES)
def test_search_replaces_the_last_result(browser, page, text):
    found = SEARCHES[text].split()
    assert shown(browser.open(page).search("cn05").search(text), ".found") == found
    assert shown(browser, "#node h3") == ["cn03: warning"] * (len(found) == 1)
    assert (shown(browser, "#found") == ["no such node"]) == (found == [])


def test_the_keyboard_moves_along_the_columns(browser, page):
    browser.open(page, width=380).press("Tab", "Tab", "Enter")
    assert shown(browser, ":focus, #node h3") == ["cn03", "cn03: warning"]
    [above], [below] = browser.each(":focus", BOX), browser.press("ArrowDown").each(".chosen:focus", BOX)
    assert below["x"] == above["x"] and below["y"] > above["y"]
    assert shown(browser.press("ArrowUp", "ArrowLeft"), "#node h3") == ["cn02: healthy"]
    assert shown(browser.press("Escape", "Tab"), "#node h3, :focus") == ["Copy"]


@pytest.mark.parametrize("before", ["", "delete Navigator.prototype.clipboard"])
def test_a_button_copies_its_line_even_over_plain_http(browser, page, before):
    line = shown(browser.open(page), ".line pre")[bool(before)]
    browser.value(before)
    browser.value(
        """void (answer = new Promise(give => new MutationObserver(([change]) => give(change.target.textContent))
             .observe(document.body, {childList: true, subtree: true})))"""
    )
    assert browser.click(".line + .line .copy" if before else ".copy").value("answer") == "Copied"
    browser.click("#find").call("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])
    assert "cn[03,05,11]" in line and browser.each("#find", "one.value") == [line]


def test_states_differ_without_colour(browser, page):
    for shown_page, mark in (page, "content"), (page.replace('class="map "', 'class="map dense"'), "clipPath"):
        marks = browser.open(shown_page).each("#nodes a", f"getComputedStyle(one, '::before').{mark}")
        assert len(set(marks)) == 5


def lightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


@pytest.mark.parametrize("media, is_dark", [("screen", True), ("print", False)])
def test_the_dark_theme_is_readable_and_is_not_printed(browser, page, media, is_dark):
    browser.open(page, media=media, scheme="dark")
    styles = browser.each(
        "body, #nodes a", "(s => [s.color, s.backgroundColor, s.printColorAdjust])(getComputedStyle(one))"
    )
    assert (lightness(styles[0][1]) < 128) == is_dark and bool(shown(browser, "button")) == is_dark
    assert all(abs(lightness(text) - lightness(ground)) > 100 and kept == "exact" for text, ground, kept in styles)


def test_a_narrow_window_does_not_scroll_sideways(browser, page, fabric_page):
    for one, host in (page, "cn03"), (fabric_page, "cn20"):
        browser.open(one, width=380, height=500).search(host)
        assert browser.each("html", "one.scrollWidth - one.clientWidth") == [0]
        assert max(browser.each("#node tr", "one.offsetHeight")) < 30


def test_markup_in_a_host_name_stays_text(browser, nodes):
    nodes.healthy(4)[2].write("proc/sys/kernel/hostname", MARKUP).chmod(0o600, "dev/infiniband/uverbs0")
    nodes[2].write("sys/class/infiniband/mlx5_0/fw_ver", MARKUP)
    browser.open(page_of(nodes.save())).search("onerror")
    assert browser.each("img, b, [src], link") == [] and MARKUP in shown(browser, "#node td")
    assert shown(browser, "#found, #nodes .error") == [f"{MARKUP}: device-permissions, node-differs", MARKUP]


def test_ten_thousand_nodes_fit_a_screen_and_can_be_searched(browser, nodes):
    saved = nodes.healthy(1).save()
    for number in range(2, 10001):
        (saved / f"n{number}.{'unreachable' if number % 500 == 0 else 'not-checked'}").write_text("no answer")
    page = page_of(saved)
    assert shown(browser.open(page).search("N9500"), "#found") == ["n9500: node-unreachable"]
    [whole], [view] = browser.each("#nodes", BOX), browser.each("#node", BOX)
    assert browser.each("#nodes", "one.children.length") == [10000] and len(page) < 1_000_000
    assert whole["height"] < 800 and 0 < view["top"] < view["bottom"] <= 800


def test_a_fabric_shows_its_levels_and_marks_the_bad_links(browser, fabric_page):
    assert shown(browser.open(fabric_page), "svg .name") == ["spines (3)", "leaves (6)"]
    assert sorted(shown(browser, "svg .warning text")) == ["▲ leaf2", "▲ leaf4", "▲ spine2"]
    assert browser.each("svg .bad", "getComputedStyle(one).strokeDasharray != 'none'") == [True, False]
    assert "leaf2 has 5 of 6 uplinks" in shown(browser.click("svg a[href]"), ":target h3")[0]
    assert "leaf4 port 2" in shown(browser.search("CN20"), "#node td")


def test_markup_in_a_description_stays_text(browser):
    plan, text = fabrics.two_levels().set_rate("cn1-0", 1, "4xEDR"), "</title></svg><img>&amp;"
    plan["leaf1"].description = text
    assert f"{text} port 1" in shown(browser.open(printed("html", plan)).search("cn1"), "#node td")
    assert browser.each("img") == []


def test_five_thousand_hosts_leave_the_faulty_switches_readable(browser):
    plan = fabrics.three_levels(36, 18).unplug("leaf200", 20)
    browser.open(printed("html", plan.set_rate("leaf5", 27, "1xHDR").set_rate("leaf6", 27, "1xHDR")))
    assert sorted(shown(browser, ".name[text-anchor]")) == ["leaf200", "leaf5", "leaf6", "spine200", "spine9"]
    for one, other in itertools.combinations(browser.each(".name", BOX), 2):
        assert max(one["left"] - other["right"], other["left"] - one["right"], abs(one["y"] - other["y"]) - 10) > 0
    assert browser.each("svg", BOX)[0]["height"] < 900 and len(browser.each("#nodes a")) == 5832
