"""Decoding of users' text files."""

# In order of precedence: valid UTF-8 is also valid Windows-1252, and any bytes are valid Latin-1.
_ENCODINGS = ["utf_16", "utf_8", "cp1252", "latin_1"]


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with any line ending converted to a line feed."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False)
    text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
