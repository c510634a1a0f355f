"""A graph is bipartite or directed where its file says so."""

import numpy as np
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


def pair_file(first, second):
    pairs = np.unique(np.column_stack([first, second]), axis=0)
    write("g", "".join(f"{a}\t{b}\n" for a, b in pairs))
    return len(set(first)) + len(set(second)), len({*first, *second})


@pytest.mark.parametrize(("users", "films", "step"), [(90, 160, 1), (300, 180, 1), (60, 900, 3)])
def test_users_and_films_without_a_header_are_apart(users, films, step):
    random = np.random.default_rng(users)
    apart, fused = pair_file(step * random.integers(1, users, 6000), step * random.integers(1, films, 6000))
    assert (vertices("g"), vertices("g", "--unipartite"), vertices("g", "--directed")) == (
        apart,
        fused,
        fused,
    )
    assert "the graph is bipartite" in sparsum("communities", "g").stderr.decode()


@pytest.mark.parametrize("loops", ["none", "all", "most"])
def test_a_graph_with_more_targets_than_sources_has_one_kind_of_id(loops):
    """As a crawl is, whose last pages were found and not fetched."""
    pairs = np.random.default_rng(1).integers([200, 1000], size=(3000, 2))
    looped = np.arange({"none": 0, "all": 200, "most": 150}[loops]).repeat(2).reshape(-1, 2)
    _, fused = pair_file(*np.vstack([pairs[pairs[:, 0] != pairs[:, 1]], looped]).T)
    assert vertices("g") == fused


@pytest.mark.parametrize("loops", [1, 9])
def test_stray_loops_do_not_split_a_growing_network(loops):
    """Each vertex from 1 on links to earlier ones, and many get no link."""
    later = np.arange(1, 3000).repeat(4)
    earlier = (later * np.random.default_rng(0).random(len(later)) ** 3).astype(int)
    looped = np.arange(5, 5 + loops)
    assert pair_file(np.r_[later, looped], np.r_[earlier, looped])[1] == vertices("g") == 3000


def test_ratings_with_gaps_in_both_numberings_are_asked_about():
    cells = 2 * np.random.default_rng(0).integers([90, 140], size=(4000, 2))
    write("g", "".join(f"{user},{film},4\n" for user, film in cells))
    assert "--unipartite if it is" in refusal("communities", "g")
    assert (vertices("g", "--bipartite"), vertices("g", "--unipartite")) == (230, 140)


def test_a_random_graph_with_loops_has_one_kind_of_id():
    _, fused = pair_file(*np.random.default_rng(2).integers(100, size=(2, 900)))
    assert vertices("g") == fused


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
