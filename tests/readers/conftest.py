import pytest


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text without newline translation, and returns the path."""

    def write_text(text, name="file.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return write_text
