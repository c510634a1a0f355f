"""h5ad and Cell Ranger's HDF5, beside the same cells as a 10x folder."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support import (
    MPI_SETTINGS,
    PROGRAM,
    REAL_DATA,
    has_mpi,
    info,
    needs_plugin,
    refusal,
    report,
    rows,
    sparsum,
    write,
)

h5py = pytest.importorskip("h5py")
pytestmark = needs_plugin("sparsum-hdf5")

COUNTS = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((30, 10))) * 4 + 0.3)
CELLS = [f"AAC{at}-1" for at in range(90)]
GENES = [f"ENSG{at:05}" for at in range(30)]
SYMBOLS = [f"Gène{at}" for at in range(30)]
TYPES = ["Gene Expression"] * 27 + ["Antibody Capture"] * 3
KINDS = ["B cell", "NK", "T cell"]


def fixed(texts):
    return np.array([text.encode() for text in texts])


def save_folder():
    Path("folder").mkdir()
    scipy.io.mmwrite("folder/matrix.mtx", scipy.sparse.csc_array(COUNTS.T))
    write("folder/barcodes.tsv", "".join(f"{cell}\n" for cell in CELLS))
    write(
        "folder/features.tsv",
        "".join("\t".join(line) + "\n" for line in zip(GENES, SYMBOLS, TYPES, strict=True)),
    )


def put_matrix(file, name, cells, form="csr", old=False, **storage):
    if form == "dense":
        file.create_dataset(name, data=cells.astype(np.float32), **storage)
        return
    matrix = getattr(scipy.sparse, f"{form}_array")(cells)
    for part in "data", "indices", "indptr":
        file.create_dataset(f"{name}/{part}", data=getattr(matrix, part), **storage)
    marks = {"h5sparse_format": form, "h5sparse_shape": cells.shape}
    file[name].attrs.update(marks if old else {"encoding-type": f"{form}_matrix", "shape": cells.shape})


def save_cell_ranger(name="a.h5", version=3, genome="hg19"):
    with h5py.File(name, "a") as file:
        group = "matrix" if version == 3 else genome
        put_matrix(file, group, COUNTS, compression="gzip", shuffle=True)
        file[f"{group}/shape"], file[f"{group}/barcodes"] = np.int32(COUNTS.shape[::-1]), fixed(CELLS)
        names = (
            ["features/id", "features/name", "features/feature_type"]
            if version == 3
            else ["genes", "gene_names"]
        )
        for own, texts in zip(names, (GENES, SYMBOLS, TYPES), strict=False):
            file[f"{group}/{own}"] = fixed(texts)


def save_h5ad(version="0.8", cells=COUNTS, **matrix):
    """As scanpy leaves a 10x folder, with the symbols as names. The last cell has no label."""
    codes = np.int8([*np.arange(89) // 30, -1])
    with h5py.File("a.h5ad", "w") as file:
        put_matrix(file, "X", cells, old=version == "0.6", **matrix)
        if version == "0.6":
            file["obs"] = np.rec.fromarrays([fixed(CELLS), codes], names="index,kind")
            file["var"] = np.rec.fromarrays(
                list(map(fixed, (SYMBOLS, GENES, TYPES))), names="index,gene_ids,feature_types"
            )
            file["uns/kind_categories"] = fixed(KINDS)
            return
        file["obs/barcode"], file["var/_index"], file["var/gene_ids"] = CELLS, SYMBOLS, GENES
        file["obs"].attrs["_index"], file["var"].attrs["_index"] = "barcode", "_index"
        for frame, field, own, categories in (
            ("obs", "kind", codes, KINDS),
            ("var", "feature_types", np.int8(np.arange(30) < 27), TYPES[-4:-2][::-1]),
        ):
            file[f"{frame}/{field}" + "/codes" * (version == "0.8")] = own
            file[f"{frame}/{field}/categories" if version == "0.8" else f"{frame}/__categories/{field}"] = (
                categories
            )


def outputs(*given):
    sparsum("cluster", *given, "--markers", "markers.tsv", "-o", "cells.tsv")
    return [
        Path("markers.tsv").read_bytes(),
        Path("cells.tsv").read_bytes(),
        sparsum("neighbors", *given).stdout,
    ]


@pytest.mark.parametrize("version", ["0.6", "0.7", "0.8"])
@pytest.mark.parametrize(
    ("form", "compression"), [("csr", "gzip"), ("csc", "lzf"), ("dense", "lzf"), ("dense", None)]
)
def test_h5ad_gives_the_bytes_of_the_folder(version, form, compression):
    save_folder()
    save_h5ad(version, form=form, compression=compression)
    assert outputs("a.h5ad") == outputs("folder")
    for labels in ("kind", "a.h5ad:kind"):
        assert b"labels of 89 of 90: ARI 1.000" in sparsum("cluster", "a.h5ad", "--labels", labels).stderr


def test_what_anndata_writes():
    anndata = pytest.importorskip("anndata")
    save_folder()
    cells = anndata.AnnData(scipy.sparse.csr_matrix(COUNTS), layers={"counts": COUNTS})
    cells.obs_names, cells.var_names, cells.var["gene_symbols"] = CELLS, GENES, SYMBOLS
    cells.obs["early"] = np.arange(90) < 30
    cells.raw = cells
    cells.write_h5ad("a.h5ad", compression="gzip")
    expected = outputs("folder", "--features", "all")
    for layer in ([], ["--layer", "counts"], ["--layer", "raw"]):
        assert outputs("a.h5ad", *layer) == expected
    assert 0.3 < report("cluster", "folder", "--labels", "a.h5ad:early")["ari"] < 0.7


def test_cell_ranger_gives_the_bytes_of_the_folder():
    save_folder()
    save_cell_ranger("3.h5")
    save_cell_ranger("2.h5", 2)
    assert outputs("3.h5") == outputs("folder")
    assert outputs("2.h5", "--format", "10x-h5") == outputs("folder", "--features", "all")
    assert info("3.h5", "--features", "antibody capture")["columns"] == "3"
    save_cell_ranger("2.h5", 2, "mm10")
    assert '"hg19", "mm10"; pick one with --features' in refusal("info", "2.h5")
    assert info("2.h5", "--features", "mm10")["columns"] == "30"
    assert "leave out --layer" in refusal("info", "3.h5", "--layer", "raw", code=2)


def test_several_readers_share_a_large_matrix():
    matrix = scipy.sparse.random_array((3000, 2000), density=0.4, format="csr", rng=0, dtype=np.float32)
    with h5py.File("a.h5ad", "w") as file:
        put_matrix(file, "X", matrix, compression="lzf")
        put_matrix(file, "layers/full", matrix.toarray(), "dense", chunks=(700, 300))
        file["obs/_index"], file["var/_index"] = (fixed(map(str, range(count))) for count in matrix.shape)
    for layer in ([], ["--layer", "full"]):
        found = rows("embed", "a.h5ad", "--rank", 1, "--threads", 3, *layer)
        expected = matrix @ np.ones(2000)
        assert abs(np.corrcoef([float(line["factor_1"]) for line in found], expected)[0, 1]) > 0.999


@pytest.mark.parametrize("command", ["cluster", "nmf --rank 2", "embed --weighting hellinger"])
def test_scaled_values_are_refused_with_the_layers(command):
    save_h5ad(cells=(COUNTS - COUNTS.mean(0)) / COUNTS.std(0), form="dense")
    assert "no other layer" in refusal(*command.split(), "a.h5ad")
    with h5py.File("a.h5ad", "a") as file:
        put_matrix(file, "layers/counts", COUNTS)
        put_matrix(file, "raw/X", COUNTS[:, :9])
        file["raw/var/_index"] = GENES[:9]
    assert 'the file has "counts", "raw"' in refusal(*command.split(), "a.h5ad")
    sparsum(*command.split(), "a.h5ad", "--layer", "counts")
    assert info("a.h5ad", "--layer", "raw")["columns"] == "9"
    assert 'which are "counts", "raw"' in refusal("info", "a.h5ad", "--layer", "spliced")


def test_normalised_values_are_not_clustered_in_place_of_counts():
    save_h5ad(cells=np.log1p(COUNTS))
    sparsum("cluster", "a.h5ad")
    with h5py.File("a.h5ad", "a") as file:
        put_matrix(file, "layers/counts", COUNTS.astype(float))
    assert 'the file has "counts"' in refusal("cluster", "a.h5ad")
    sparsum("cluster", "a.h5ad", "--layer", "X")


@pytest.mark.skipif(not has_mpi(), reason="there is no MPI")
def test_ranks_share_the_chosen_features():
    save_h5ad()
    command = ["mpirun", "-n", "2", f"{PROGRAM}-mpi", "nmf", "a.h5ad", "--rank", "2", "--device", "cpu"]
    done = subprocess.run(command, capture_output=True, env=os.environ | MPI_SETTINGS, check=True)
    assert f"{np.count_nonzero(COUNTS[:, :27]):,} records" in done.stderr.decode()


def test_an_unknown_field_of_obs():
    save_h5ad()
    assert 'no field "type"; its obs has "barcode", "kind"' in refusal(
        "cluster", "a.h5ad", "--labels", "type"
    )


def replace(name, cells=None, **settings):
    with h5py.File("a.h5ad", "a") as file:
        del file[name]
        file.create_dataset(name, data=cells, **settings)


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("X/indices", np.full(np.count_nonzero(COUNTS), 30), "indices outside its shape"),
        ("X/indices", np.full(np.count_nonzero(COUNTS), 2**32), "indices outside its shape"),
        ("X/indices", [1, 2], "X/indices must hold"),
        ("X/indptr", np.arange(91)[::-1], "doesn't rise"),
        ("X/data", np.full(np.count_nonzero(COUNTS), np.nan), "no finite number"),
        ("obs/barcode", CELLS[1:], "claims 90 cells"),
        ("obs/barcode", ["a"] * 90, "obs_names_make_unique"),
        ("X", np.ones((2, 2, 2)), "no matrix"),
    ],
)
def test_a_malformed_file(name, cells, cause):
    save_h5ad()
    replace(name, cells)
    assert cause in refusal("info", "a.h5ad")


@pytest.mark.parametrize(
    ("name", "shape"), [("X", (10**9, 10**9)), ("X/data", (10**13,)), ("obs/barcode", (10**11,))]
)
def test_a_huge_shape_is_refused(name, shape):
    save_h5ad()
    replace(name, shape=shape, dtype="f4", chunks=True)
    assert "claims a shape" in refusal("info", "a.h5ad")


@pytest.mark.parametrize("way", ["link", "soft link", "storage", "virtual"])
def test_other_files_are_not_reached(way):
    save_h5ad()
    with h5py.File("other.h5", "w") as other:
        other["cells"] = np.float32(COUNTS)
    np.float32(COUNTS).tofile("other.bin")
    with h5py.File("a.h5ad", "a") as file:
        del file["X"]
        file["outside"] = h5py.ExternalLink("other.h5", "cells")
        if way == "storage":
            file.create_dataset("X", COUNTS.shape, "f4", external="other.bin")
        elif way == "virtual":
            layout = h5py.VirtualLayout(COUNTS.shape, "f4")
            layout[:] = h5py.VirtualSource("other.h5", "cells", COUNTS.shape)
            file.create_virtual_dataset("X", layout)
        else:
            file["X"] = h5py.ExternalLink("other.h5", "cells") if way == "link" else h5py.SoftLink("/outside")
    with h5py.File("a.h5ad") as file:
        assert np.array_equal(file["X"], COUNTS)
    assert "links to other files are not followed" in refusal("info", "a.h5ad")


def test_a_damaged_file_gets_an_error_and_no_crash():
    save_h5ad(compression="gzip")
    whole = Path("a.h5ad").read_bytes()
    for cut in (9, 2000, len(whole) - 1):
        write("cut.h5ad", whole[:cut])
        assert "damaged or cut short" in refusal("info", "cut.h5ad")
    draw = np.random.default_rng(0)
    for _ in range(25):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[draw.integers(8, len(whole), 30)] = draw.integers(0, 256, 30)
        write("damaged.h5ad", damaged.tobytes())
        assert subprocess.run([PROGRAM, "info", "damaged.h5ad"], capture_output=True).returncode in (0, 1)
    with h5py.File("other.h5", "w") as file:
        file["weights"] = [1]
    assert 'neither h5ad nor Cell Ranger\'s matrix, as it holds "weights"' in refusal("info", "other.h5")


@pytest.mark.skipif(not REAL_DATA.exists(), reason="the real data is not here")
def test_real_files():
    folder = REAL_DATA / "counts" / "h5"
    assert outputs(folder / "10x-v3.h5") == outputs(REAL_DATA / "counts" / "pbmc-chr21")
    assert [info(folder / "10x-v2.h5")[name] for name in ("rows", "columns")] == ["12", "343"]
    with h5py.File(folder / "anndata-v0.7.8.h5ad") as file:
        assert int(info(folder / "anndata-v0.7.8.h5ad")["entries"]) == len(file["X/data"])
    old = folder / "pbmc68k_reduced.h5ad"
    assert '"raw"' in refusal("cluster", old)
    assert report("cluster", old, "--layer", "raw", "--labels", "bulk_labels")["nmi"] > 0.55
