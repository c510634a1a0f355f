"""`explore`: its page, as Chromium shows it."""

import base64
import csv
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from pages import Opened, chromium
from support import EXAMPLES, REAL_DATA, parse, refusal, report, rows, sparsum, write, write_matrix

COMMON = ["map", "groups", "neighbors"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as own:
        yield own


@pytest.fixture
def explore(browser):
    pages = []

    def run(*arguments, code=0, **settings):
        sparsum("explore", *arguments, "-o", "page.html", code=code)
        pages.append(Opened(browser, "page.html", **settings))
        return pages[-1]

    yield run
    for page in pages:
        assert page.problems == []
        page.tab.close()


def planted(rows=240, columns=90, blocks=3, seed=0):
    """Counts, in which row r has more of the columns c with r = c modulo the blocks."""
    home = np.arange(rows)[:, None] % blocks == np.arange(columns) % blocks
    return np.random.default_rng(seed).poisson(np.where(home, 1.5, 0.03))


def write_cells(header, table, row=lambda r: f"c{r}", column=lambda c: f"g{c}", more=lambda r, c: []):
    with Path("data.csv").open("w", newline="") as file:
        cells = ([row(r), column(c), table[r, c], *more(r, c)] for r, c in np.argwhere(table))
        csv.writer(file).writerows([header.split(","), *cells])
    return "data.csv"


def counts():
    return write_cells("cell,gene,count", planted())


def purchases(**spelling):
    return write_cells("user,item,quantity", planted(), **{"row": lambda r: f"person{r:03}x", **spelling})


def graph():
    blocks = np.arange(90) % 3
    linked = np.random.default_rng(0).random((90, 90)) < np.where(blocks[:, None] == blocks, 0.4, 0.01)
    return write(
        "graph.csv", "source,target\n" + "".join(f"v{a},v{b}\n" for a, b in np.argwhere(np.triu(linked, 1)))
    )


def as_numbers(lines, names):
    def cell(text):
        return np.float32(text) if re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?", text) else text

    return [[cell(line[name]) for name in names] for line in lines]


def assert_same(downloaded, printed):
    assert printed
    assert as_numbers(downloaded, printed[0]) == as_numbers(printed, printed[0])


def all_text(path="page.html"):
    """With what the typed arrays hold."""
    text = Path(path).read_bytes()
    return text + b"".join(base64.b64decode(own + b"==") for own in re.findall(rb'"base64":"([^"]*)"', text))


@pytest.mark.parametrize(
    ("data", "own"),
    [
        (lambda: [EXAMPLES / "ratings.csv"], ["recommending"]),
        (lambda: [EXAMPLES / "views.csv"], ["recommending", "rules"]),
        (lambda: [EXAMPLES / "groceries.csv", "--format", "baskets"], ["rules"]),
        (lambda: [EXAMPLES / "animals.cxt"], ["rules"]),
        (lambda: [EXAMPLES / "headlines.txt", "--format", "text"], ["parts"]),
        (lambda: [EXAMPLES / "friends.csv"], ["network"]),
        (lambda: [counts()], ["parts"]),
        (lambda: [counts(), "--kind", "baskets"], ["rules"]),
        (lambda: [write("one.csv", "user,item\na,x\n")], ["recommending", "rules"]),
    ],
)
def test_each_kind_has_its_sections_within_a_phone(explore, data, own):
    page = explore(*data(), width=360, color_scheme="dark")
    assert page.names() == [*COMMON, *own, "data"]
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 360
    assert not re.search(r"undefined|NaN|\bnull\b|Infinity|failed", page.tab.locator("main").text_content())


def test_counts_have_the_figures_of_their_commands(explore, device):
    on = ["--device", device]
    labels = write("types.csv", "cell,type\n" + "".join(f"c{r},t{r % 3}\n" for r in range(240)))
    page = explore(counts(), "--labels", labels, *on)
    assert_same(page.download("map"), page.result("map", *on))
    assert_same(page.download("parts"), page.result("parts", *on))
    assert_same(page.download("data"), page.result("data"))
    page.result("groups", *on)
    assert_same(page.download("markers"), parse(Path("markers.csv").read_bytes(), ","))

    def in_order(lines):
        return sorted(lines, key=lambda line: line["id"])

    assert_same(in_order(page.download("neighbors")), in_order(page.result("neighbors", *on)))
    assert [line["size"] for line in page.download("groups")] == ["80"] * 3
    findings = page.tab.locator(".findings").text_content()
    assert "240 rows and 90 columns" in findings
    assert "3 groups" in findings
    assert "ARI of 1.00" in findings


def test_a_description_counts_the_rows_that_have_its_columns(explore):
    page, table = explore(counts()), planted()
    groups = {int(line["id"][1:]): line["cluster"] for line in page.download("map")}
    for line in page.download("groups"):
        has = table[:, [int(own) for own in re.findall(r"g(\d+)", line["description"])]].all(axis=1)
        inside = np.array([groups[row] == line["cluster"] for row in range(240)])
        shares = [float(own) for own in re.findall(r"([\d.]+)%", line["description"])]
        assert shares == pytest.approx([100 * has[inside].mean(), 100 * has[~inside].mean()], abs=0.51)


def test_events_have_the_figures_of_their_commands(explore, device):
    on = ["--device", device]
    page = explore(purchases(), *on)
    assert_same(page.download("map"), page.result("map", *on))
    assert_same(page.download("rules"), page.result("rules", *on))
    fitted = report(*page.command("recommending"), *on)["candidates"]
    assert {line["method"]: float(line["ndcg"]) for line in page.download("candidates")} == pytest.approx(
        {line["method"]: line["ndcg"] for line in fitted}
    )
    card = page.section("recommending").locator(".card").first
    given = ",".join(card.locator(".chips li").all_text_contents())
    listed = rows("recommend", "model.sparsum", "--items", given, "-n", 5, *on)
    assert card.locator(".list span").all_text_contents() == [line["item"] for line in listed]


def test_a_graph_has_the_figures_of_its_commands(explore, device):
    page = explore(graph(), "--device", device)
    members = page.download("map")
    assert_same(members, page.result("map", "--device", device))
    group = {line["id"]: int(line["community"]) for line in members}
    edges = [
        sorted(group[end] for end in line.split(",")) for line in Path("graph.csv").read_text().split()[1:]
    ]
    for line in (links := page.download("links")):
        assert int(line["edges"]) == edges.count([int(line["community"]), int(line["other"])])
    assert sum(int(line["edges"]) for line in links) == len(edges)


def test_vertices_are_alike_whichever_way_their_edges_are_listed(explore):
    page = explore(graph())
    known = nx.parse_edgelist(Path("graph.csv").read_text().split()[1:], delimiter=",")
    found = page.download("neighbors")
    assert {line["id"] for line in found} == set(known)
    pairs = [(line["id"], line["neighbor"]) for line in found]
    assert [float(line["similarity"]) for line in found] == pytest.approx(
        [own for *_, own in nx.jaccard_coefficient(known, pairs)]
    )
    assert sorted(pairs) == sorted((line["id"], line["neighbor"]) for line in page.result("neighbors"))


def test_negative_values_have_groups(explore):
    page = explore(
        write_cells("cell,gene,score", planted() * (1 - 2 * (np.arange(90) % 2))), "--kind", "counts"
    )
    assert_same(page.download("map"), page.result("map"))
    assert "3 groups" in page.tab.locator(".findings").text_content()


def test_rules_keep_to_the_rows_of_the_page(explore):
    lines = "".join(f"{r}-{c % 2},g{c},p{r}\n" for r, c in np.argwhere(planted()))
    page = explore(write("orders.csv", "InvoiceNo,StockCode,CustomerID\n" + lines))
    assert_same(page.download("rules"), page.result("rules"))


def test_the_map_searches_zooms_and_colours(explore):
    page = explore(counts())
    section, pictures = page.section("map"), [page.picture()]
    section.get_by_role("searchbox").fill("C17")
    assert section.locator(".found .note").text_content() == "11 matches"
    pictures.append(page.picture())
    page.tab.keyboard.press("Enter")
    assert section.locator(".tip strong").text_content() == "c17"
    pictures.append(page.picture())
    for key in ("-", "ArrowLeft", "0"):
        section.locator("canvas").press(key)
        pictures.append(page.picture())
    for choice in ("confidence", "0"):
        section.get_by_role("combobox").select_option(choice)
        pictures.append(page.picture())
    page.tab.get_by_role("button", name="Dark").click()
    pictures.append(page.picture())
    assert len(set(pictures)) == len(pictures)


def test_the_slider_goes_from_coarse_to_fine(explore):
    nested = planted(600, 120, 2) + planted(600, 120, 6, seed=1)
    page = explore(write_cells("cell,gene,count", nested))
    slider, shown = page.section("map").get_by_role("slider"), {}
    for key in ("Home", "End"):
        slider.press(key)
        shown[int(page.section("map").locator("output").text_content().split()[0])] = page.picture()
    members = page.download("map")
    sizes = [
        len({line[name] for line in members}) for name in members[0] if name.startswith(("level", "cluster"))
    ]
    assert list(shown) == [min(sizes), max(sizes)]
    assert len(set(shown.values())) == 2


def test_neighbours_are_picked_and_rules_sorted_and_filtered(explore):
    page = explore(purchases(), "--kind", "baskets")
    page.section("neighbors").get_by_role("searchbox").fill("g7")
    nearest = [line["neighbor"] for line in page.result("neighbors", "--id", "g7")]
    assert page.section("neighbors").locator(".bars button").all_text_contents() == nearest
    section, found = page.section("rules"), page.download("rules")
    for reverse in (True, False):
        section.get_by_role("button", name="lift").click()
        lifts = sorted((float(line["lift"]) for line in found), reverse=reverse)[:12]
        shown = section.locator("tbody td:nth-child(5)").all_text_contents()
        assert [float(own) for own in shown] == pytest.approx(lifts, abs=0.0051)
    item = max((line["conclusion"] for line in found), key=len)
    section.get_by_role("searchbox").fill(item)
    having = sum(item in f"{line['premise']}|{line['conclusion']}".split("|") for line in found)
    assert 0 < having < len(found)
    assert f" of {having} rule" in section.locator(".actions .note").text_content()


@pytest.mark.parametrize("kind", ["ratings", "events", "baskets"])
def test_rows_are_on_the_page_only_when_asked(kind):
    data = write_cells(
        "user,item,quantity,name", planted(), lambda r: f"person{r}", more=lambda r, _: [f"Mx {r}"]
    )
    asked = [data, "--columns", "1,2,3", "--kind", kind, "-o", "page.html"]
    labels = write("who.csv", "user,label\n" + "".join(f"person{r},Mx {r}\n" for r in range(240)))
    sparsum("explore", *asked, "--labels", labels)
    assert not re.search(rb"person\d|Mx \d", all_text())
    sparsum("explore", *asked, "--show-rows")
    assert len(set(re.findall(rb"person\d+", all_text()))) == 240


@pytest.mark.parametrize(
    ("share", "unrated", "shown"), [(0.2, "", False), (0.7, "", False), (0.2, "0", False), (1, "", True)]
)
def test_a_dense_table_of_ratings_hides_its_rows_and_one_of_measurements_does_not(share, unrated, shown):
    random = np.random.default_rng(0)
    stars = random.choice(list("12345"), (80, 30), p=[0.05, 0.1, 0.25, 0.4, 0.2])
    cells = np.where(random.random(stars.shape) < share, stars, unrated)
    lines = [
        ["user_id", *(f"film{at}" for at in range(30))],
        *([f"person{r}", *own] for r, own in enumerate(cells)),
    ]
    data = write("wide.csv", "".join(",".join(line) + "\n" for line in lines))
    sparsum("explore", data, "--format", "dense", "-o", "page.html")
    assert bool(re.search(rb"person\d", all_text())) == shown
    if not shown:
        turned = ["explore", data, "--format", "dense", "--transpose", "-o", "page.html"]
        assert "its columns are users" in refusal(*turned, code=2)


@pytest.mark.parametrize("field", ["user_id", "respondent"])
def test_people_who_answer_again_are_not_shown_as_answers(field):
    def survey(people):
        lines = (f"person{at % people},{'ab'[at % 2]},{'yn'[at % 3 == 0]}\n" for at in range(120))
        data = write("s.csv", f"{field},mood,student\n" + "".join(lines))
        return "explore", data, "--format", "categories", "-o", "page.html"

    assert f'"{field}" holds users' in refusal(*survey(30), code=2)
    sparsum(*survey(120))
    assert not re.search(rb"person\d", all_text())


def test_people_reach_the_page_by_no_other_way(explore):
    answers = "".join(f"person{r},{'ab'[r % 2]},{'ab'[r % 2]},{'abc'[r % 3]}\n" for r in range(200))
    accounts = "".join(f"u{r % 100},account{r % 103},person{r % 103}\n" for r in range(600))
    for asked in (
        [write("survey.csv", "respondent,q1,q2,q3\n" + answers), "--format", "categories"],
        [write("accounts.csv", "user,item,name\n" + accounts), "--columns", "1,2"],
        [purchases(), "--where", "user=person001x,person002x"],
    ):
        explore(*asked)
        assert not re.search(rb"person\d", all_text())
    assert "--show-rows" in refusal("explore", "data.csv", "--transpose", "-o", "page.html", code=2)


def test_a_log_names_its_items_only_where_its_lines_agree(explore):
    header, reading = "user,item,quantity,title", ["--columns", "1,2,3", "--kind", "baskets"]
    page = explore(write_cells(header, planted(), more=lambda r, c: [f"Film {c}" if r else "lost"]), *reading)
    assert all(line["name"] == f"Film {line['id'][1:]}" for line in page.download("map"))
    explore(write_cells(header, planted(), more=lambda r, c: [f"Review {r} {c}"]), *reading)
    assert b"Review" not in all_text()


def test_ids_and_file_names_stay_text(explore):
    odd = [
        "</script><script>console.log(1)</script>",
        "<img src=x>",
        "<!--<script>",
        '=HYPERLINK("x")',
        "@a",
        "a|b",
        "é\u2028z",
        "__proto__",
    ]
    data = purchases(column=lambda c: odd[c] if c < len(odd) else f"g{c}")
    name = Path(data).rename("<b>it's.csv")
    page = explore(name, "--kind", "baskets")
    assert page.tab.locator("h1").text_content() == name.name
    assert page.tab.locator("img, b").count() == 0
    for own in odd:
        page.section("neighbors").get_by_role("searchbox").fill(own)
        assert page.section("neighbors").locator("h4").text_content() == f"Most like {own}"
    for section in ("map", "rules"):
        sparsum(*page.command(section), "-o", "result.csv")
        assert_same(page.download(section), parse(Path("result.csv").read_bytes(), ","))


def test_the_policy_forbids_requests(explore):
    page = explore(counts())
    blocked = page.tab.evaluate("""() => new Promise((done) => {
        document.addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
        new Image().src = "picture.png";
    })""")
    assert blocked == "img-src"
    page.settle()
    page.problems.clear()


def test_noise_is_called_noise(explore):
    noise = np.random.default_rng(0).random((400, 60)) < 0.2
    page = explore(write_matrix("noise.mtx", noise.astype(int)), "--kind", "baskets")
    assert "no structure" in page.section("map").text_content()
    assert "is stronger than chance" in page.tab.locator(".findings").text_content()


def test_a_section_that_does_not_fit_leaves_the_others(explore):
    page = explore(purchases(), "--memory-limit", "1M", "--device", "cpu", code=1)
    failed = [name for name in page.names() if "This section failed" in page.section(name).text_content()]
    assert failed
    assert "data" not in failed
    assert "memory" in page.section(failed[0]).text_content()
    assert "This page lacks" in page.tab.locator("header").text_content()


def test_sections_are_told_and_reported_and_threads_change_nothing():
    done = sparsum("explore", counts(), "-o", "one.html", "--threads", 1, "--device", "cpu")
    told = re.findall(r"^  (\w+) +[\d.]+ s$", done.stderr.decode(), re.MULTILINE)
    assert told == ["data", *COMMON, "parts"]
    sections = report("explore", "data.csv", "-o", "three.html", "--threads", 3, "--device", "cpu")[
        "sections"
    ]
    assert [own["name"] for own in sections] == told
    assert Path("one.html").read_bytes() == Path("three.html").read_bytes()


def test_bad_usage_loses_nothing():
    assert "-o report.html" in refusal("explore", counts(), code=2)
    assert ".html" in refusal("explore", "data.csv", "-o", "page.csv", code=2)
    write("page.html", "old")
    assert "missing.csv" in refusal("explore", "data.csv", "--labels", "missing.csv", "-o", "page.html")
    assert Path("page.html").read_text() == "old"


@pytest.mark.parametrize(
    ("file", "options", "kind"),
    [
        ("counts/pbmc-facs", [], "counts"),
        ("counts/ap.mtx.gz", [], "counts"),
        ("graphs/email-Enron.txt.gz", [], "graph"),
        ("contexts/mushrooms.csv", ["--format", "categories"], "baskets"),
    ],
)
def test_real_sets_are_told_apart_and_small(file, options, kind):
    if not (REAL_DATA / file).exists():
        pytest.skip("the real data is not here")
    sparsum("explore", REAL_DATA / file, *options, "-o", "page.html")
    assert f'"kind":"{kind}"'.encode() in Path("page.html").read_bytes()
    assert Path("page.html").stat().st_size < 3e6
