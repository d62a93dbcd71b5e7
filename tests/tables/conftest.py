import pytest


@pytest.fixture(autouse=True, params=["in memory", "on disk"])
def store(request, monkeypatch):
    """Run each test as for a small file and as for a large one."""
    if request.param == "on disk":
        monkeypatch.setattr("outskirts.tables._store._HELD_BYTES", 0)
