"""From the bytes of a user's file to text."""

import json


def text_of(data: bytes) -> str:
    """Any form of Unicode, with or without a BOM. Other bytes are spelt out, as in `\\xe9`."""
    return data.decode(json.detect_encoding(data), "backslashreplace")
