import pytest

from connectors.files import sorting, text


@pytest.fixture
def write(tmp_path):
    """`write(name, content)` makes a file of text or bytes, exactly as given."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    """Runs a test twice: as is, and with blocks so small that a short file streams and spills."""
    if request.param == "in pieces":
        monkeypatch.setattr(text, "BLOCK_BYTES", 50)
        for name, value in {"RUN_BYTES": 150, "BATCH_ROWS": 4}.items():
            monkeypatch.setattr(sorting, name, value)
