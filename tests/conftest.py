"""Two settings that only make the suite quicker."""

import gc

import pytest


@pytest.fixture(autouse=True, scope="session")
def shared_bytecode(tmp_path_factory):
    """Some hundred tests start a Python of their own. Let those compile each module only once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield


def pytest_collection_finish():
    """The cycle collector need not walk pytest's own objects again and again."""
    gc.freeze()
    gc.set_threshold(20_000)
