import pytest


@pytest.fixture
def always_lazy(monkeypatch):
    """Treat every image as too large to read at once."""
    monkeypatch.setattr("chromacell.io.images.read.EAGER_BYTES", 0)
