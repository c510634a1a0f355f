"""Arrays that stay on a GPU, judged by scipy in float64."""

import os

import numpy as np
import pytest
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
        (vectors[0], {}, "2 dimensions"),
        (vectors.to_sparse(), {}, "dense array"),
        (vectors.log(), {}, "NaN"),
    ]:
        with pytest.raises(sparsum.InputError, match=words):
            sparsum.neighbors_on_gpu(wrong, **options)


def test_an_array_of_the_host_is_refused():
    with pytest.raises(sparsum.InputError, match=r"for all else there is neighbors\(\)"):
        sparsum.neighbors_on_gpu(VECTORS["few"])
