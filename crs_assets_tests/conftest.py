import gc
import os
import ssl
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

from crs_assets.core.hardware import configure_libraries
from crs_assets.core.storage import warehouse
from crs_assets.core.storage.home import Home, cache_folder
from crs_assets_tests.support import light_warehouse
from crs_assets_tests.support.gateway import scripted_gateway
from crs_assets_tests.support.servers import serving_smollm
from crs_assets_tests.support.shop import shop as shop_in
from crs_assets_tests.support.tiny_model import write_tiny_model
from crs_assets_tests.support.workspace import Workspace

configure_libraries()
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # The other cores have tests of their own.
os.environ["NUMBA_DISABLE_JIT"] = "1"  # Compiling ranx would take a minute.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

collect_ignore = ["gpu"]  # `make test-gpu` asks for it by name.

_REAL_SOURCES = os.environ.get("CRS_SOURCES")
_USUAL_CACHE = cache_folder()
_SLOWEST_FILES = [
    "defs/cluster/test_workers.py",
    "defs/test_ui.py",
    "defs/cluster/test_hosts.py",
    "test_demo.py",
    "test_paper.py",
    "test_tutorial.py",
    "test_turns.py",
    "test_redial.py",
    "test_extending.py",
    "recommenders/trainable/test_contract.py",
    "conversation/generators/test_contract.py",
    "releases/test_every_kind.py",
    "recommenders/trainable/test_networks.py",
    "recommenders/trainable/test_same_data.py",
]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no worker is left alone with one at the end."""
    places = {Path(__file__).parent / name: place for place, name in enumerate(_SLOWEST_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Tests on toy data have a cache of their own, since an encoder reads all vectors in one."""
    is_large = item.get_closest_marker("system") or "real_sources" in item.fixturenames
    os.environ["CRS_CACHE"] = str(_USUAL_CACHE if is_large else _USUAL_CACHE / "tests")


@pytest.fixture(autouse=True, scope="session")
def _nothing_outside_is_reached():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRS_MIRROR", "http://127.0.0.1:9")
        patch.setenv("CRS_SOURCES", "")
        patch.setattr(os, "fsync", lambda file: None)  # No test cuts the power, and it is slow.
        # Each HTTP client would read all certificates again.
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        for name in [name for name in os.environ if name.endswith(("_API_KEY", "_ENDPOINT"))]:
            if not name.startswith("HF_"):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def _earlier_objects_are_not_scanned():
    """Each full collection would walk all of torch, LiteLLM and Dagster, which takes a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _light_warehouse(request, monkeypatch):
    if not ("real_warehouse" in request.fixturenames or request.node.get_closest_marker("system")):
        monkeypatch.setattr(warehouse, "publish", light_warehouse.publish)
        monkeypatch.setattr(warehouse, "reading", light_warehouse.reading)


@pytest.fixture
def real_warehouse():
    """Commands write and read the warehouse's file, as they do for users."""


@pytest.fixture(scope="session")
def real_sources():
    if not _REAL_SOURCES:
        pytest.skip("needs ReDial and the paper's archive: set CRS_SOURCES to their folder")
    return Path(_REAL_SOURCES).resolve()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a model with SmolLM2's tokenizer, for tests in which any words will do."""
    return str(write_tiny_model(tmp_path_factory.mktemp("model") / "tiny"))


@pytest.fixture
def gateway():
    with scripted_gateway() as gateway:
        yield gateway


@pytest.fixture(scope="session")
def real_server(tmp_path_factory):
    """The address of an OpenAI-protocol server that runs SmolLM2."""
    with serving_smollm(tmp_path_factory.mktemp("server") / "log") as url:
        yield url


@pytest.fixture
def with_dagster(monkeypatch):
    """Commands make real Dagster runs, as they do for users."""
    monkeypatch.setattr(Workspace, "uses_dagster", True)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def workspace(tmp_path):
    """A small study of invented films, with archived answers, that has not run yet."""
    return Workspace.with_small_study(tmp_path)


@pytest.fixture(scope="session")
def _finished_once(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("finished"))
    with patch.object(Workspace, "uses_dagster", False):
        workspace.run(draws=True)
    return workspace


@pytest.fixture
def finished(_finished_once, tmp_path):
    """A copy of that study after a whole run."""
    return _finished_once.copy_to(tmp_path / "copy")


@pytest.fixture(scope="session")
def _sample_once(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("sample") / "books")
    workspace.folder.mkdir()
    assert workspace.crs("init", ".").status == 0
    with patch.object(Workspace, "uses_dagster", False):
        workspace.run(draws=True)
    return workspace


@pytest.fixture
def sample(_sample_once, tmp_path):
    """What `crs init` writes, after a whole run. The study is called books."""
    return _sample_once.copy_to(tmp_path / "copy")


@pytest.fixture
def shop(tmp_path):
    """A dataset with training, validation and test dialogues, and as yet no study."""
    return shop_in(tmp_path / "shop")
