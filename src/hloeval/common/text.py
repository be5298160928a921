"""From the bytes of a user's file to text."""

import json


def text_of(data: bytes, errors: str = "replace") -> str:
    """Any form of Unicode, with or without a BOM. `errors` is that of `bytes.decode`."""
    return data.decode(json.detect_encoding(data), errors)
