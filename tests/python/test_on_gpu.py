"""Arrays that stay on a GPU, judged by scipy in float64."""

import os

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import sparsum
from scipy.spatial.distance import cdist

RANDOM = np.random.default_rng(3)
VECTORS = {
    "many": RANDOM.normal(size=(2500, 20)),
    "far apart": RANDOM.normal(size=(600, 3)) * 1e-3 + RANDOM.integers(-2, 3, (600, 3)) * 1e3,
    "few": RANDOM.normal(size=(3, 2)),
}
on_cuda = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def conversions(library):
    """To the GPU, and back."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    module = pytest.importorskip(library)
    return {
        "torch": (lambda array: module.tensor(array, device="cuda"), lambda array: array.cpu().numpy()),
        "cupy": (lambda array: module.asarray(array), lambda array: array.get()),
        "jax.numpy": (lambda array: module.asarray(array), np.asarray),
    }[library]


@on_cuda
@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_the_nearest_stay_on_the_gpu(device, library):
    to_gpu, to_host = conversions(library)
    for vectors in VECTORS.values():
        vectors = vectors.astype(np.float32)
        given = to_gpu(np.asfortranarray(vectors))
        found = sparsum.neighbors_on_gpu(given, 5, metric="euclidean")
        assert [(type(array), array.__dlpack_device__()[0]) for array in found] == [(type(given), 2)] * 2
        distances = cdist(vectors, vectors).astype(np.float32)
        np.fill_diagonal(distances, np.inf)
        places = min(5, len(vectors) - 1)
        nearest = np.argsort(distances, kind="stable")[:, :places]
        neighbors, scores = map(to_host, found)
        assert np.array_equal(neighbors[:, :places], nearest)
        assert np.array_equal(scores[:, :places], np.take_along_axis(distances, nearest, 1))
        assert (neighbors[:, places:] == -1).all()
        assert np.isnan(scores[:, places:]).all()
    small = VECTORS["many"][:9].astype(np.float32)
    assert list(sparsum.neighbors(to_gpu(small), device=device)) == list(
        sparsum.neighbors(small, device=device)
    )


@on_cuda
def test_cosines_and_refusals(device):
    torch = pytest.importorskip("torch")
    vectors = torch.tensor(VECTORS["many"], device=device, requires_grad=True)
    cosines = 1 - cdist(VECTORS["many"], VECTORS["many"], "cosine")
    np.fill_diagonal(cosines, 0)
    neighbors, scores = (array.cpu().numpy() for array in sparsum.neighbors_on_gpu(vectors, 4))
    assert scores == pytest.approx(-np.sort(-cosines)[:, :4], abs=1e-6)
    assert scores == pytest.approx(np.take_along_axis(cosines, neighbors, 1), abs=1e-6)
    vectors = vectors.detach()
    for wrong, options, words in [
        (vectors, {"metric": "jaccard"}, "cosine or euclidean"),
        (vectors, {"device": "cpu"}, "drop device"),
        (vectors[0], {}, "2 dimensions"),
        (vectors.to_sparse(), {}, "dense array"),
        (vectors.log(), {}, "NaN"),
    ]:
        with pytest.raises(sparsum.InputError, match=words):
            sparsum.neighbors_on_gpu(wrong, **options)


def test_an_array_of_the_host_is_refused():
    with pytest.raises(sparsum.InputError, match=r"for all else there is neighbors\(\)"):
        sparsum.neighbors_on_gpu(VECTORS["few"])
    for method in (sparsum.nmf_on_gpu, sparsum.embed_on_gpu):
        with pytest.raises(sparsum.InputError, match="takes a matrix on a GPU"):
            method(VECTORS["few"], 1)


COUNTS = RANDOM.poisson(RANDOM.gamma(0.4, 2, (700, 4)) @ RANDOM.gamma(0.4, 1, (4, 90))).astype(np.float32)
MATRICES = {
    "counts": COUNTS,
    "huge": COUNTS * 1e12,
    "full columns": COUNTS + (np.arange(90) % 3 == 0) * np.float32(1000),
    "of rank 2": np.tile(COUNTS[:, :2], 9),
    "long results": np.tile(COUNTS[:, :6], (1100, 1)),  # of more than a copy takes at once
}
LAYOUTS = ["torch", "torch sparse", "cupy", "cupy sparse", "jax.numpy"]


def on_gpu(layout, matrix):
    """The matrix, and the way back for a result. CuPy's sparse one has its entries twice, and unsorted."""
    to_gpu, to_host = conversions(layout.split()[0])
    if layout == "cupy sparse":
        halves = scipy.sparse.csr_array(np.hstack([matrix / 2] * 2))
        arrays = (halves.data, halves.indices % matrix.shape[1], halves.indptr)
        sparse = pytest.importorskip("cupyx.scipy.sparse")
        return sparse.csr_matrix(tuple(map(to_gpu, arrays)), matrix.shape), to_host
    return to_gpu(matrix).to_sparse() if layout == "torch sparse" else to_gpu(matrix), to_host


def cases():
    return [(layout, "counts") for layout in LAYOUTS] + [("torch", name) for name in list(MATRICES)[1:]]


@on_cuda
@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("layout", "name"), cases())
def test_an_embedding_stays_on_the_gpu(device, layout, name):
    given, to_host = on_gpu(layout, MATRICES[name])
    for center in (False, True):
        matrix = MATRICES[name].astype(float)
        matrix -= center * matrix.mean(axis=0)
        found = sparsum.embed_on_gpu(given, 3, center=center)
        assert [array.__dlpack_device__()[0] for array in found] == [2, 2]
        scores, axes = (to_host(array).astype(float) for array in found)
        expected = np.linalg.svd(matrix, compute_uv=False)[:3]
        assert np.linalg.norm(scores, axis=0) == pytest.approx(expected, rel=0.003, abs=1e-5 * expected[0])
        assert np.abs(scores - matrix @ axes).max() < 1e-4 * np.abs(scores).max()
    assert np.array_equal(to_host(sparsum.embed_on_gpu(given, 3, center=True)[0]), to_host(found[0]))


@on_cuda
@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("layout", "name"), cases())
def test_the_factors_of_nmf_stay_on_the_gpu(device, layout, name):
    matrix = MATRICES[name]
    given, to_host = on_gpu(layout, matrix)
    w, h = (to_host(array).astype(float) for array in sparsum.nmf_on_gpu(given, 3, max_iter=30))
    plain = sparsum.NMF(3, max_iter=30, device=device)
    assert np.array_equal(w, plain.fit_transform(scipy.sparse.csr_array(matrix)))
    assert np.array_equal(h, plain.components_)
    best = scipy.optimize.nnls(h.T, matrix[-1])[1]
    assert np.linalg.norm(w[-1] @ h - matrix[-1]) <= best + 0.01 * np.linalg.norm(matrix[-1])


@on_cuda
@pytest.mark.filterwarnings("ignore:Sparse")
def test_matrices_that_are_refused(device):
    torch = pytest.importorskip("torch")
    counts = torch.tensor(COUNTS, device=device)

    def rows_of(*columns):
        arrays = ([0, 0, 2], columns, [1.0, 1.0])
        return torch.sparse_csr_tensor(*arrays, (2, 3), device=device, check_invariants=False)

    for wrong, words in [
        (counts * 0, "no entries"),
        (counts.log(), "row 0 has NaN"),
        (counts[0], "2 dimensions"),
        *((rows_of(*columns), "row 1 .* don't rise") for columns in [(1, 1), (2, 1), (1, 3), (-1, 0)]),
    ]:
        for method in (sparsum.nmf_on_gpu, sparsum.embed_on_gpu):
            with pytest.raises(sparsum.InputError, match=words):
                method(wrong, 1)
    with pytest.raises(sparsum.InputError, match="negative"):
        sparsum.nmf_on_gpu(-counts, 2)
    with pytest.raises(sparsum.InputError, match="embeds the rows"):
        sparsum.embed_on_gpu(counts, 2, of="columns")
    with pytest.raises(MemoryError, match="needs"):
        sparsum.nmf_on_gpu(counts, 2, memory_limit=100_000)
