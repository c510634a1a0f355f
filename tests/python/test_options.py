"""Keywords and messages, which come from the library's tables of options."""

import errno
import inspect
import pickle
import re
from pathlib import Path

import pandas as pd
import pytest
import sparsum
import support
from support import EXAMPLES, write

FILMS = EXAMPLES / "ratings.csv"
BASKETS = [["tea", "jam"], ["tea"]]


def message_of(function, *arguments, **options):
    with pytest.raises((sparsum.InputError, MemoryError)) as caught:
        function(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (sparsum.NMF(2000), "n_components= must be from 1 to 1,024"),
        (sparsum.NMF(2, max_iter=0), "max_iter must be at least 1"),
        (sparsum.NMF(2, beta_loss="kl", solver="pgd"), 'beta_loss="kl" has its own updates; drop solver='),
        (sparsum.MatrixFactorization(2000), "rank= must be from 1 to 1,024"),
        (sparsum.MatrixFactorization(regularization=1e300), "regularization= must be from 0"),
        (sparsum.MatrixFactorization(solver="ccd", implicit=True), "implicit=True needs ALS; drop solver="),
        (sparsum.MatrixFactorization(memory_limit=1), "under memory_limit="),
        (sparsum.MatrixFactorization(memory_limit=-1), "memory_limit is no whole number, or is out of range"),
        (sparsum.KNN(classic=True, implicit=True), "classic=True predicts ratings, and implicit=True"),
    ],
)
def test_an_estimators_messages_name_its_keywords(estimator, words):
    assert words in message_of(estimator.fit, FILMS)


def test_a_functions_messages_name_its_keywords():
    unsorted = sparsum.concepts(BASKETS, top=1, unsorted=True)
    assert message_of(unsorted.collect) == "top= cuts the sorted order; drop unsorted=True"
    assert 'try of="rows"' in message_of(sparsum.neighbors, FILMS, ids="ada")
    assert 'dates="dmy" or dates="mdy"' in message_of(
        sparsum.read, write("t.csv", "user,item,rating,date\na,x,1,03/04/2024\n")
    )
    model = sparsum.MatrixFactorization(2, forget_users=True).fit(FILMS)
    assert message_of(sparsum.evaluate, model, FILMS).endswith("fitted without forget_users=True")


def test_a_frame_is_offered_no_format_that_it_cannot_have():
    message = message_of(sparsum.read, pd.DataFrame({"basket": ["tea jam", "tea"]}))
    assert "a list of baskets" in message
    assert 'format="baskets"' not in message


def test_a_file_or_an_id_that_looks_like_an_option_is_left_as_it_is():
    path = write("é --top.csv", "user,item,rating\n--min-support,x,1\n--min-support,x,2\n")
    message = message_of(sparsum.neighbors, path, repeats="error")
    assert message.startswith("é --top.csv: ")
    assert '"--min-support"' in message
    assert "merge them with repeats=" in message


def test_errno_comes_as_data():
    model = sparsum.NMF(1).fit([[1, 2]]).model_
    for function, path, code in [
        (sparsum.read, "Permission denied", errno.ENOENT),
        (sparsum.load, Path(write("file", "")) / "model", errno.ENOTDIR),
        (model.save, "missing/model", errno.ENOENT),
    ]:
        with pytest.raises(sparsum.FileError) as caught:
            function(path)
        assert caught.value.errno == pickle.loads(pickle.dumps(caught.value)).errno == code
        assert isinstance(caught.value, FileNotFoundError) == (code == errno.ENOENT)


def test_a_number_is_no_text():
    with pytest.raises(TypeError, match="device must be text"):
        sparsum.read(FILMS, device=1)


def options_under(heading, command):
    section = support.sparsum(command, "--help").stdout.decode().partition(f"\n{heading}:\n")[2]
    flags = re.findall(r"(?m)^  (?:-\w, )?--(?:no-)?([\w-]+)", section.partition("\n\n")[0])
    return {flag.replace("-", "_") for flag in flags}


NMF_KEYWORDS = {"rank": "n_components", "loss": "beta_loss", "iterations": "max_iter", "tolerance": "tol"}

# Each command's function, and its keywords where they differ: None for an option that Python has elsewhere.
COUNTERPARTS = {
    "communities": (sparsum.communities, {}),
    "compare": (sparsum.compare, {"count": "n"}),
    "concepts": (sparsum.concepts, {"count": None}),
    "evaluate": (sparsum.evaluate, {"count": "n"}),
    "export": (sparsum.Model.export, {}),
    "factor": (
        sparsum.MatrixFactorization,
        {"lambda": "regularization", "output": None, "test": None, "keep_seen": None},
    ),
    "implications": (sparsum.implications, {}),
    "knn": (sparsum.KNN, {"neighbors": "k", "output": None}),
    "fit": (sparsum.Recommender, {"count": "n", "output": None}),
    "update": (sparsum.Model.update, {"output": None}),
    "lattice": (sparsum.lattice, {}),
    "neighbors": (sparsum.neighbors, {"neighbors": "k", "id": "ids"}),
    "nmf": (sparsum.NMF, NMF_KEYWORDS | {"output": None, "top": None}),
    "predict": (sparsum.Model.predict, {}),
    "recommend": (sparsum.Model.recommend, {"count": "n", "user": "users"}),
    "rules": (sparsum.rules, {}),
    "split": (sparsum.split, {"train": None, "test": None}),
    "transform": (sparsum.Model.transform, {}),
}


@pytest.mark.parametrize("command", COUNTERPARTS)
def test_a_signature_has_the_commands_options(command):
    function, renamed = COUNTERPARTS[command]
    wanted = {renamed.get(name, name) for name in options_under("Options", command)} - {None}
    shared = options_under("Reading", command) | options_under("Running", command)
    found = inspect.signature(function).parameters.values()
    keywords = {each.name for each in found if each.default is not each.empty}
    assert keywords - shared - {"items", "progress", "random_state"} == wanted - {"items"}
    assert all(re.search(rf"\b{keyword}\b", function.__doc__) for keyword in wanted - {"of", "biases"})
    assert "--" not in function.__doc__


def test_read_documents_the_options_for_reading_and_running():
    wanted = options_under("Reading", "info") | options_under("Running", "info")
    documented = set(re.findall(r"(?m)^\w+", sparsum.read.__doc__.rpartition("\n\n")[2]))
    assert documented == wanted - {"report", "quiet"} | {"progress"}


def test_lists_of_different_lengths_are_bad_input():
    assert "differ in length" in message_of(sparsum.read, [(1, 2, 3), (1, 2)])
    assert "rows of one length" in message_of(sparsum.read, [[1, 2, 3, 4, 5], [1, 2]], format="dense")
    model = sparsum.MatrixFactorization(2, iterations=1).fit(FILMS).model_
    assert "3 users for 2 items" in message_of(model.predict, ["ada"] * 3, ["f01", "f03"])
