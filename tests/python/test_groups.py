"""`embed`, `cluster` and `nmf_rank` in Python."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sparsum
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from support import tenx_with_symbols

TRUTH = np.arange(120) // 40
COUNTS = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((40, 20))) * 4 + 0.3)


def test_embed_is_pca(device):
    found = sparsum.embed(scipy.sparse.csr_array(COUNTS), 2, center=True, device=device)
    exact = PCA(2).fit(COUNTS)
    assert abs(np.asarray(found)) == pytest.approx(abs(exact.transform(COUNTS)), abs=0.01)
    assert found.variance_shares == pytest.approx(exact.explained_variance_ratio_, rel=1e-3)
    assert found.factor_2.tolist() == found.scores[:, 1].tolist()
    again = pickle.loads(pickle.dumps(found))
    assert again.model.transform(COUNTS) == pytest.approx(found.scores, abs=1e-3)
    assert sparsum.cluster(found.scores).to_sets() == [
        set(np.flatnonzero(group == TRUTH)) for group in range(3)
    ]


def test_a_frame_keeps_its_ids(device):
    frame = pd.DataFrame(COUNTS, [f"c{at}" for at in range(120)], range(100, 160))
    found = pickle.loads(pickle.dumps(sparsum.cluster(frame, format="dense", map=True, device=device)))
    assert (found.id.tolist(), found.labels.tolist()) == (list(frame.index), TRUTH.tolist())
    assert ((found.markers.id - 100) // 20).tolist() == found.markers.cluster.tolist()
    assert (found.structure, found.count, len(found.stabilities), found.ari) == (True, 3, 3, None)
    assert "<svg" in found.svg
    shuffled = pd.Series(TRUTH, frame.index).sample(frac=1, random_state=0)
    assert sparsum.cluster(frame, format="dense", labels=shuffled).ari == 1


def test_missing_labels_are_left_out():
    known = np.where(np.arange(120) % 4, TRUTH, 0)[:100]
    padded = [*known, *[None] * 20]
    for labels in (
        padded,
        np.array(padded, float),
        pd.Series(padded, dtype="Int64"),
        pd.Categorical(padded),
        dict(enumerate(known)),
    ):
        assert sparsum.cluster(COUNTS, labels=labels).ari == pytest.approx(
            adjusted_rand_score(known, TRUTH[:100])
        )
    with pytest.raises(sparsum.InputError, match="100 labels for 120"):
        sparsum.cluster(COUNTS, labels=known)


def test_communities_with_confidence():
    graph = nx.karate_club_graph()
    clubs = nx.get_node_attributes(graph, "club")
    found = sparsum.communities(graph, confidence=True, map=True, labels=clubs)
    assert list(found.columns) == ["id", "community", "confidence", "x", "y"]
    assert found.ari == pytest.approx(adjusted_rand_score(list(clubs.values()), found.labels))
    assert found.components == 1
    assert found.null_modularity < found.modularity
    assert sparsum.communities(graph).structure is None


def test_symbols_do_not_get_into_a_matrix():
    near = sparsum.neighbors(tenx_with_symbols())
    assert list(near.columns)[-1] == "name"
    assert near.to_sparse().data.tolist() == near.similarity.tolist()


def test_nmf_rank():
    curve = sparsum.nmf_rank(COUNTS)
    assert curve.best == 3 == curve.rank[curve.held_out_loss.argmin()]


def test_a_gap_among_a_frames_measurements_is_refused_and_a_zero_is_not():
    frame = pd.DataFrame(np.random.default_rng(0).random((80, 4)) + 1, columns=list("abcd"))
    frame.iloc[3, 1] = 0
    assert len(sparsum.cluster(frame, format="dense")) == 80
    frame.iloc[3, 1] = np.nan
    with pytest.raises(sparsum.InputError, match="measurements are missing"):
        sparsum.cluster(pickle.loads(pickle.dumps(sparsum.read(frame, format="dense"))))
