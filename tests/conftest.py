import os
import signal

import pytest
from support import CASES, EXAMPLES, has_gpu, sparsum

# A shell starts its background jobs with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Without this, set before scipy is imported, scikit-learn skips one of its checks.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not has_gpu():
        if os.environ.get("SPARSUM_REQUIRE_GPU"):
            pytest.fail("there is no usable GPU")
        pytest.skip("there is no usable GPU")
    return request.param


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """A model of the example ratings."""
    path = tmp_path_factory.mktemp("models") / "films.sparsum"
    sparsum("factor", EXAMPLES / "ratings.csv", "--rank", 3, "-o", path)
    return path


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "shop.sparsum"
    sparsum("factor", CASES / "shop.csv", "--solver", "ccd", "--rank", 2, "--no-bias", "-o", path)
    return path
