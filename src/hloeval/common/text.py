"""From the bytes of a user's file to text."""

import io

import chardet

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"),
    *("utf-32", "utf-32-be", "utf-32-le", "cp1252"),
)
"""Unicode, and what Excel saves as "CSV". Among more, a few accents would be guessed wrongly."""


def decoded(data: bytes) -> tuple[str, str]:
    """The text, with \\n for every line ending, and Python's name of its encoding."""
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False
    )
    encoding = found["encoding"] or "utf-8"  # colour codes make chardet take text for binary
    return io.TextIOWrapper(io.BytesIO(data), encoding, "replace").read(), encoding


def text_of(data: bytes) -> str:
    return decoded(data)[0]
