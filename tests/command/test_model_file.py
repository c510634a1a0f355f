"""The model file, as docs/formats.md specifies it. tests/c/test_model_file.c flips and cuts every byte."""

import zlib

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import CASES, ROOT, info, parse, refusal, rows, write

TYPES = {"uint8": "U8", "int32": "I32", "int64": "I64", "float32": "F32", "float64": "F64"}


def metadata_of(path):
    with safe_open(path, "numpy") as file:
        return file.metadata()


def with_checksums(arrays, metadata):
    metadata = {key: value for key, value in metadata.items() if not key.startswith("crc32")}
    for name, array in arrays.items():
        shape = " ".join([TYPES[array.dtype.name], *map(str, array.shape)])
        metadata[f"crc32.{name}"] = f"{zlib.crc32(shape.encode() + array.tobytes()):08x}"
    total = sum(zlib.crc32(f"{key}\0{value}".encode()) for key, value in metadata.items())
    return metadata | {"crc32": f"{total % 2**32:08x}"}


def rewritten(model, arrays=(), metadata=()):
    """A changed copy whose checksums are right. An array of None is left out."""
    kept = {name: array for name, array in (load_file(model) | dict(arrays)).items() if array is not None}
    save_file(kept, "changed", with_checksums(kept, metadata_of(model) | dict(metadata)))
    return "changed"


def test_the_checksums_are_as_specified(films):
    assert metadata_of(films) == with_checksums(load_file(films), metadata_of(films))


def test_info_gives_the_options(films):
    found = info(films)
    assert [found[key] for key in ("kind", "rows", "columns", "rank", "bias", "seed")] == [
        "factor",
        "40",
        "24",
        "3",
        "yes",
        "0",
    ]


def test_unknown_arrays_and_options_are_ignored(films):
    later = rewritten(
        films, {"priors": np.ones(3, np.float32), "wide": np.ones((2, 2))}, {"option.later": "yes"}
    )
    assert rows("recommend", later) == rows("recommend", films)
    save_file(load_file(films) | {"mine": np.zeros((2, 2, 2))}, "added", metadata_of(films))
    assert rows("recommend", "added") == rows("recommend", films)


@pytest.mark.parametrize(
    ("metadata", "words"),
    [
        ({"version": "2"}, "newer sparsum"),
        ({"kind": "later"}, "upgrade"),
        ({"row_ids": "uuid"}, "newer sparsum"),
    ],
)
def test_what_a_later_version_wrote_is_refused(films, metadata, words):
    assert words in refusal("recommend", rewritten(films, metadata=metadata))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("history.columns", lambda array: array + 1),
        ("history.columns", lambda array: array[::-1].copy()),
        ("history.offsets", lambda array: array * 2),
        ("row_ids.offsets", lambda array: array[::-1].copy()),
        ("row_ids.bytes", np.zeros_like),
        ("row_factors", lambda array: array[:-1]),
        ("row_factors", lambda array: array * np.nan),
        ("column_factors", lambda array: array[:, :2].copy()),
        ("scale", lambda _: None),
        ("column_entries", np.negative),
    ],
)
def test_impossible_contents_are_refused_despite_right_checksums(films, name, change):
    assert "damaged" in refusal("recommend", rewritten(films, {name: change(load_file(films)[name])}))


def test_tables_and_models_are_not_mistaken(films):
    assert "not a sparsum model" in refusal("recommend", CASES / "shop.csv")
    assert "this is a model" in refusal("factor", films, "-o", "m")
    save_file({"weight": np.ones(2)}, "other")
    assert "not a sparsum model" in refusal("info", "other")
    assert "name its file" in refusal("recommend", "-", code=2)


def test_a_model_that_was_appended_to_another_is_refused(films):
    write("both.sparsum", 2 * films.read_bytes())
    assert "goes on after its last array" in refusal("recommend", "both.sparsum")


@pytest.mark.parametrize(
    "name",
    [
        "factor-text-ids",
        "factor-numbered",
        "knn-ratings",
        "knn-implicit",
        "knn-classic",
        "als-ratings",
        "als-implicit",
    ],
)
def test_version_1_still_opens(device, name):
    """These files were written by format version 1, and are never made again."""
    folder = ROOT / "tests" / "models"
    expected = parse((folder / f"{name}.v1.tsv").read_bytes())
    rank_by = "similarity" if name.startswith("knn") else "rating"
    found = rows("recommend", folder / f"{name}.v1.sparsum", "--rank-by", rank_by, "--device", device)
    assert [line | {"score": ""} for line in found] == [line | {"score": ""} for line in expected]
    assert [float(line["score"]) for line in found] == pytest.approx(
        [float(line["score"]) for line in expected], rel=1e-6
    )
