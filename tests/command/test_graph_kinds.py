"""A graph is bipartite or directed where its file says so."""

import pytest
from support import CASES, REAL_DATA, refusal, report, rows, sparsum, write

MATRIX = "%%MatrixMarket matrix coordinate pattern general\n"


def vertices(*arguments):
    return len(rows("communities", *arguments))


def test_a_user_is_not_a_film(device):
    path = CASES / "defaults" / "two-kinds.csv"
    assert vertices(path) == 8
    assert report("communities", path, "--device", device)["modularity"] == pytest.approx(0.5)
    assert rows("communities", path) == rows("communities", path, "--bipartite")


@pytest.mark.parametrize(
    ("top", "count"),
    [
        ("% bip unweighted", 4),
        ("% bip", 4),
        ("user film", 4),
        ("movieId userId", 4),
        ("userID artistID", 4),
        ("author_id paper_id", 4),
        ("movieId genre", 4),
        ("% sym unweighted", 3),
        ("% bip is not what this is", 3),
        ("% made by me\n% bip unweighted", 3),
        ("# bipartite directed", 3),
        ("# user item", 3),
        ("source target", 3),
        ("user_id friend_id", 3),
        ("user_id other_user_id", 3),
        ("item1 item2", 3),
    ],
)
def test_what_the_top_of_a_table_says(top, count):
    path = write("g", top + "\n1 2\n2 3\n")
    assert vertices(path) == count
    assert (vertices(path, "--unipartite"), vertices(path, "--bipartite")) == (3, 4)


def test_a_header_that_leaves_it_open():
    assert "--unipartite if it is" in refusal("communities", write("g", "user_id,widget_id\n1,2\n2,3\n"))
    assert "--unipartite if it is" in refusal("communities", write("g", "user,widget\n1,2\n2,3\n"))
    assert vertices(write("g", "user_id,widget_id\n1,7\n2,7\n")) == 3
    assert "contradict" in refusal("communities", "g", "--bipartite", "--unipartite", code=2)


def test_what_a_shape_or_format_says():
    assert vertices(write("g", MATRIX + "2 3 2\n1 3\n2 1\n")) == 5
    assert vertices("g", "--unipartite") == 3
    assert vertices(write("g", MATRIX + "3 3 2\n1 3\n2 1\n")) == 3
    assert vertices(write("g", "id,1,2,3\n1,0,1,0\n2,1,0,1\n"), "--format", "dense") == 5
    assert vertices(write("g", "1 2\n2\n"), "--format", "baskets") == 4
    assert [row["side"] for row in rows("communities", CASES / "tenx")] == ["row"] * 2 + ["column"] * 3


@pytest.mark.parametrize("top", ["", "from,to\n", "user,friend\n", "% bip\n", "user,item\n"])
def test_a_split_keeps_the_kind_of_graph(top):
    edges = "".join(f"{a},{b}\n" for a in range(8) for b in range(8) if a != b)
    sparsum("split", write("g", top + edges), "--train", "a.csv", "--test", "b.csv")
    assert vertices("a.csv") == vertices("g") == (16 if top in ("% bip\n", "user,item\n") else 8)


def test_names_go_to_the_columns_alone():
    found = rows("communities", write("g", "user,item\n1,1\n2,1\n"), "--names", write("n", "1,Up\n2,Heat\n"))
    assert [(row["side"], row["name"]) for row in found] == [("row", ""), ("row", ""), ("column", "Up")]


def test_directed_formats():
    def modularity(*arguments):
        return report("communities", *arguments)["modularity"]

    arcs = (CASES / "directed.csv").read_text()
    assert modularity(write("g", "% asym unweighted\n" + arcs)) == pytest.approx(3 / 8)
    undirected = modularity("g", "--undirected")
    assert undirected != pytest.approx(3 / 8)
    assert modularity(write("g", "# Directed graph\n" + arcs)) == undirected
    assert modularity(CASES / "reading" / "directed.gml", "--undirected") == pytest.approx(5 / 14)


def test_a_real_bipartite_graph():
    if not (path := REAL_DATA / "graphs" / "out.moreno_crime_crime").exists():
        pytest.skip("the real data is not here")
    assert vertices(path) == 1380
