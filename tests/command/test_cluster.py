"""`cluster`, and the confidence and map of `communities`, beside planted groups and scikit-learn's scores."""

from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.neighbors import NearestNeighbors
from support import REAL_DATA, parse, refusal, report, rows, sparsum, write, write_matrix

DENSE = ["--format", "dense", "--no-header"]


def planted(sizes=(150, 100, 60, 40), depth=60, seed=0):
    random = np.random.default_rng(seed)
    truth = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    profiles = random.dirichlet([0.3] * 200, len(sizes))
    return random.poisson(depth * random.uniform(0.5, 2, (len(truth), 1)) * profiles[truth]), truth


def column(lines, name, kind=int):
    return np.array([kind(line[name]) for line in lines])


def places(lines):
    return np.c_[column(lines, "x", float), column(lines, "y", float)]


def share_alike(points, truth):
    near = NearestNeighbors(n_neighbors=15).fit(points).kneighbors(return_distance=False)
    return (truth[near] == truth[:, None]).mean()


def clustered(data, *options, command="cluster"):
    told = report(command, data, *options, "-o", "out.tsv")
    return parse(Path("out.tsv").read_bytes()), told


def write_dense(points):
    np.savetxt("t.csv", points, "%.6f", ",")
    return "t.csv"


def test_planted_groups_with_their_markers_and_map(device):
    table, truth = planted()
    found, told = clustered(write_matrix("t.mtx", table), "--map", "--markers", "m.tsv", "--device", device)
    assert list(found[0]) == ["id", "cluster", "confidence", "x", "y"]
    assert column(found, "cluster").tolist() == truth.tolist()
    assert (told["clusters"], told["structure"]) == (4, True)
    assert column(found, "confidence", float).mean() > 0.9
    assert share_alike(places(found), truth) > 0.99
    markers = parse(Path("m.tsv").read_bytes())
    for group in range(4):
        own = [line for line in markers if line["cluster"] == str(group)]
        inside, outside = (table[truth == group] > 0).mean(axis=0), (table[truth != group] > 0).mean(axis=0)
        ids = column(own, "id") - 1
        assert column(own, "inside", float) == pytest.approx(inside[ids])
        assert column(own, "outside", float) == pytest.approx(outside[ids])
        assert (inside - outside)[ids] == pytest.approx(np.sort(inside - outside)[::-1][:10])


def test_columns_are_the_rows_of_the_transpose():
    table, _ = planted()
    by_rows = rows("cluster", write_matrix("t.mtx", table), "--map")
    assert rows("cluster", write_matrix("u.mtx", table.T), "--of", "columns", "--map") == by_rows


def test_threads_change_nothing():
    data = write_matrix("t.mtx", planted((2500, 1500, 700), 12)[0])
    outputs = {sparsum("cluster", data, "--map", "--levels", "--threads", count).stdout for count in (1, 3)}
    assert len(outputs) == 1


def test_levels_nest_and_find_the_families():
    random = np.random.default_rng(0)
    truth = np.arange(1200) % 6
    profiles = random.dirichlet([0.3] * 300, 2)[truth // 3] + 0.35 * random.dirichlet([0.3] * 300, 6)[truth]
    found = rows("cluster", write_matrix("t.mtx", random.poisson(100 * profiles)), "--levels")
    levels = [column(found, name) for name in found[0] if name.startswith("level_")]
    for coarse, fine in pairwise(levels):
        assert len(set(coarse)) < len(set(fine)) == len(set(zip(coarse, fine, strict=True)))
    for wanted in (truth // 3, truth):
        assert max(adjusted_rand_score(wanted, level) for level in levels) > 0.9


@pytest.mark.parametrize("width", [2, 5, 30, 200])
def test_vectors_in_clouds(device, width):
    random = np.random.default_rng(width)
    truth = np.arange(900) % 3
    centres = 12 * np.array([[1, 0], [-1, 0], [0, 1]]) @ np.linalg.qr(random.normal(size=(width, 2)))[0].T
    noise = random.normal(size=(900, width))
    found, told = clustered(write_dense(centres[truth] + noise), *DENSE, "--device", device)
    assert (adjusted_rand_score(truth, column(found, "cluster")), told["structure"]) == (1, True)
    assert not clustered(write_dense(noise), *DENSE, "--device", device)[1]["structure"]


@pytest.mark.parametrize("spread", [0, 1])
def test_noise_has_no_structure(spread):
    random = np.random.default_rng(0)
    table = random.poisson(random.lognormal(4, spread, (1500, 1)) * random.dirichlet([1] * 400))
    assert b"there is no structure" in sparsum("cluster", write_matrix("t.mtx", table)).stderr


def test_a_few_long_documents_show_weak_topics():
    """Rare words make up most of what they differ in."""
    random = np.random.default_rng(0)
    truth = np.arange(240) % 3
    rates = np.c_[np.where(truth[:, None] == np.arange(90) % 3, 1.2, 0.1), np.full((240, 9000), 0.02)]
    found = report("cluster", write_matrix("t.mtx", random.poisson(rates)), "-o", "c.csv")
    assert found["structure"]
    assert adjusted_rand_score(truth, column(parse(Path("c.csv").read_bytes(), ","), "cluster")) > 0.8


def test_empty_rows_duplicates_and_pieces(device):
    table = np.r_[np.kron(np.eye(40), np.ones((6, 3))), np.zeros((4, 120))]
    found = rows("cluster", write_matrix("t.mtx", table), "--map", "--levels", "--device", device)
    assert adjusted_rand_score(np.arange(244) // 6, column(found, "cluster")) == 1
    assert {line["confidence"] for line in found[240:]} == {"0"}
    assert np.isfinite(places(found)).all()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_fewer_rows_than_the_rank_and_k(device, count):
    data = write_matrix("t.mtx", planted()[0][:count])
    found, told = clustered(data, "--map", "--rank", 50, "-k", 50, "--device", device)
    assert (len(found), told["structure"]) == (count, False)
    assert np.isfinite(places(found)).all()


def test_negative_counts_are_refused():
    message = refusal("cluster", write("t.csv", "a,x,1\nb,y,-2\nc,z,3\n"))
    assert "line 2" in message
    assert "negative" in message


LABEL_FILES = {
    "plain": ("", "{0},{1}\n", ""),
    "excel": ("\ufeffcell;type\r\n", "{0};type {1}\r\n", ""),
    "r": ('"batch" "type"\n', '"{0}" "b" "t{1}"\n', ":type"),
    "position": ("", "{0}\tb\t{1}\n", ":3"),
    "in order": ("", "t{1}\n", ""),
}


@pytest.mark.parametrize("kind", LABEL_FILES)
def test_labels_score_as_scikit_learn_does(kind):
    table, truth = planted()
    known = np.where(np.arange(len(truth)) % 3, truth, np.arange(len(truth)) % 7)
    header, line, field = LABEL_FILES[kind]
    write("l.txt", header + "".join(line.format(*pair) for pair in enumerate(known, 1)))
    told = report("cluster", write_matrix("t.mtx", table), "--labels", f"l.txt{field}")
    assert told["ari"] == pytest.approx(adjusted_rand_score(known, truth))
    assert told["nmi"] == pytest.approx(normalized_mutual_info_score(known, truth))


@pytest.mark.parametrize(
    ("text", "field", "words"),
    [
        ("1,a\n2,b\n1,b\n", "", "line 3"),
        ("0,a\n1,b\n2,b\n", "", "count from 0"),
        ("id,type\n1,a\n", ":kind", '"id", "type"'),
        ("ann,a\nbob,b\n", "", "no line has an id"),
    ],
)
def test_bad_labels(text, field, words):
    data = write_matrix("t.mtx", planted()[0])
    assert words in refusal("cluster", data, "--labels", write("l.csv", text) + field)


def test_the_picture_keeps_names_as_text():
    table, _ = planted()
    write("names.csv", "id,name\n" + "".join(f"{at},<b>&g{at}\n" for at in range(1, 201)))
    sparsum(
        "cluster", write_matrix("t.mtx", table), "--names", "names.csv", "--markers", "m.tsv", "-o", "m.svg"
    )
    texts = [each.text for each in ElementTree.parse("m.svg").iter() if each.tag.endswith("text")]
    firsts = [line for line in parse(Path("m.tsv").read_bytes()) if line["rank"] == "1"]
    assert len(firsts) == 4
    assert all(f"{line['cluster']}: {line['name']}" in texts for line in firsts)


@pytest.mark.parametrize("inside", [0, 0.02, 0.2])
@pytest.mark.parametrize("options", [[], ["--directed"]])
def test_loops_are_no_structure(device, inside, options):
    truth = np.arange(400) % 4
    chances = np.where(truth == truth[:, None], inside, min(inside, 0.02))
    graph = (np.random.default_rng(0).random((400, 400)) < chances / 2) + 3 * np.eye(400, dtype=int)
    command = ["communities", write_matrix("g.mtx", graph), "--confidence", "--device", device]
    assert report(*command, *options)["structure"] == (inside == 0.2)


@pytest.mark.parametrize("inside", [0.02, 0.2])
def test_communities_are_judged_and_laid_out(device, inside):
    truth = np.arange(400) % 4
    chances = np.where(truth == truth[:, None], inside, 0.02)
    graph = np.pad(np.tril(np.random.default_rng(0).random((400, 400)) < chances, -1), (0, 3)).astype(int)
    options = ["--confidence", "--map", "--device", device]
    found, told = clustered(write_matrix("g.mtx", graph), *options, command="communities")
    assert told["components"] == connected_components(graph, directed=False)[0]
    assert told["structure"] == (inside == 0.2)
    assert (column(found, "confidence", float)[:400].mean() > 0.7) == (inside == 0.2)
    assert (share_alike(places(found)[:400], truth) > 0.8) == (inside == 0.2)
    assert (
        column(found, "community").tolist()
        == column(rows("communities", "g.mtx", "--device", device), "community").tolist()
    )


def test_blood_cells(device):
    folder = REAL_DATA / "counts" / "pbmc-facs"
    if not folder.exists():
        pytest.skip("the real data is not here")
    options = ["--map", "--levels", "--markers", "m.tsv", "--device", device]
    found, told = clustered(folder, "--labels", folder / "cells.tsv:celltype", *options)
    cells = parse((folder / "cells.tsv").read_bytes())
    truth, groups = (
        np.unique(column(cells, "celltype", str), return_inverse=True)[1],
        column(found, "cluster"),
    )
    assert told["ari"] == pytest.approx(adjusted_rand_score(truth, groups))
    assert told["ari"] >= 0.68
    assert told["nmi"] >= 0.79
    broad = column(cells, "subpop", str)
    assert max(adjusted_rand_score(broad, column(found, name)) for name in found[0] if "level" in name) > 0.9
    wrong = np.array([np.bincount(truth[groups == group]).argmax() for group in groups]) != truth
    wrong = wrong[np.argsort(column(found, "confidence", float))]
    assert wrong[:377].mean() >= 2 * wrong[377:].mean()
    assert share_alike(places(found), truth) >= 0.85
    embedded = rows("embed", folder, "--weighting", "hellinger")
    scores = np.array([list(line.values())[1:] for line in embedded], float)
    assert trustworthiness(scores, places(found), n_neighbors=15, metric="cosine") >= 0.96
    assert {"CD79A", "GNLY", "S100A8", "CD3D"} <= set(column(parse(Path("m.tsv").read_bytes()), "name", str))


def test_copies_change_no_group():
    table, truth = planted((40, 30, 20))
    found = rows("cluster", write_matrix("t.mtx", np.repeat(table, 10, axis=0)))
    assert column(found, "cluster").tolist() == np.repeat(truth, 10).tolist()
    found, told = clustered(
        write_matrix("t.mtx", np.repeat(table[np.unique(truth, return_index=True)[1]], 50, axis=0))
    )
    assert (column(found, "cluster").tolist(), told["clusters"]) == ([0] * 50 + [1] * 50 + [2] * 50, 3)


def test_empty_rows_are_no_structure():
    noise = np.random.default_rng(3).normal(size=(1000, 12))
    assert not clustered(write_dense(np.r_[noise, np.zeros((800, 12))]), *DENSE)[1]["structure"]


def test_levels_do_not_split_noise():
    found = rows("cluster", write_matrix("t.mtx", planted([200] * 6)[0]), "--levels")
    assert len({list(line.values())[-1] for line in found}) == 6


def test_a_flat_cloud_has_no_structure():
    random = np.random.default_rng(0)
    cloud = random.normal(size=(900, 3)) @ random.normal(size=(3, 50))
    assert not clustered(write_dense(cloud), *DENSE)[1]["structure"]


def test_coordinates_are_not_taken_for_ids():
    assert "--format dense" in refusal("cluster", write_dense(np.random.default_rng(0).normal(size=(50, 2))))


def test_labels_of_a_dense_table():
    truth = np.arange(90) % 3
    data = write_dense(np.random.default_rng(0).normal(size=(90, 2)) + 20 * truth[:, None])
    assert (
        report("cluster", data, *DENSE, "--labels", write("l", "".join(f"{at}\n" for at in truth)))["ari"]
        == 1
    )
    from_0 = write("l", "".join(f"{at},t{label}\n" for at, label in enumerate(truth)))
    assert "count from 0" in refusal("cluster", data, *DENSE, "--labels", from_0)
