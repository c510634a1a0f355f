"""sparsum.explore."""

import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sparsum
import support
from pages import Opened, chromium

VIEWS = support.EXAMPLES / "views.csv"


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.html)[1])


def planted():
    home = np.arange(150)[:, None] % 3 == np.arange(60) % 3
    return np.random.default_rng(0).poisson(np.where(home, 1.5, 0.03))


def test_a_file_gives_the_commands_page():
    names = support.EXAMPLES / "films.csv"
    sparsum.explore(VIEWS, names=names, skip_missing=True, columns=[1, 2], seed=5).save("python.html")
    support.sparsum(
        "explore",
        VIEWS,
        "--skip-missing",
        "--columns",
        "1,2",
        "--seed",
        5,
        "--names",
        names,
        "-o",
        "command.html",
    )
    assert Path("python.html").read_bytes() == Path("command.html").read_bytes()


@pytest.mark.parametrize(
    ("data", "options", "kind"),
    [
        (lambda: pd.read_csv(VIEWS), {}, "events"),
        (lambda: pd.read_csv(support.EXAMPLES / "ratings.csv"), {}, "ratings"),
        (lambda: pd.read_csv(support.EXAMPLES / "friends.csv"), {}, "graph"),
        (nx.karate_club_graph, {}, "graph"),
        (lambda: scipy.sparse.csr_array(planted()), {}, "counts"),
        (lambda: scipy.sparse.csr_array(planted() > 0), {}, "baskets"),
        (
            lambda: [(f"u{r}", f"i{c}", 1 + r * c) for r, c in np.argwhere(planted())],
            {"format": "table"},
            "events",
        ),
        (planted, {"kind": "baskets"}, "baskets"),
        (lambda: [["a", "b"], ["a", "c"], ["b", "a"], ["d"]], {"format": "baskets"}, "baskets"),
    ],
)
def test_objects_have_their_kind(data, options, kind):
    page = sparsum.explore(data(), **options)
    assert (data_of(page)["kind"], page.failures) == (kind, {})
    assert list(page.sections) == list(data_of(page)["sections"])


def test_labels_come_as_a_list_or_an_attribute():
    labels = [None if row == 0 else "abc"[row % 3] for row in range(150)]
    known = data_of(sparsum.explore(planted(), labels=labels))["sections"]["groups"]["mapped"]["labels"]
    assert (known["ari"], known["labelled"], sorted(known["names"])) == (1, 149, ["a", "b", "c"])
    known = data_of(sparsum.explore(nx.karate_club_graph(), labels="club"))["sections"]["groups"]["mapped"][
        "labels"
    ]
    assert (known["labelled"], sorted(known["names"])) == (34, ["Mr. Hi", "Officer"])


def test_a_failed_section_warns_and_the_input_is_safe():
    Path("views.csv").write_bytes(VIEWS.read_bytes())
    with pytest.warns(RuntimeWarning, match="failed"):
        page = sparsum.explore("views.csv", memory_limit=1 << 20, device="cpu")
    assert page.failures
    with pytest.raises(sparsum.InputError, match="destroy"):
        page.save("views.csv")


def test_a_notebook_shows_it():
    Path("notebook.html").write_text("<meta charset=utf-8>" + sparsum.explore(planted())._repr_html_())
    with chromium() as browser:
        page = Opened(browser, "notebook.html")
        assert "150 rows" in page.tab.frame_locator("iframe").locator(".findings").text_content()
        assert page.problems == []
