import pytest


@pytest.fixture(autouse=True)
def no_data_at_hand(tmp_path, monkeypatch):
    """Tests start with empty data and download folders, and with every public address removed."""
    from hyperunmix.evaluation import registry

    offline = {name: entry._replace(address="") for name, entry in registry.entries().items()}
    monkeypatch.setattr(registry, "entries", lambda: offline)
    monkeypatch.setenv("HYPERUNMIX_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("HYPERUNMIX_DOWNLOADS", str(tmp_path / "downloads"))


@pytest.fixture
def real_data(data, no_data_at_hand, monkeypatch):
    monkeypatch.setenv("HYPERUNMIX_DATA", str(data))
    return data
