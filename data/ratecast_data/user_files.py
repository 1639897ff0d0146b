"""The bytes of a file that a user names, and the text in them."""

from pathlib import Path

from ratecast_data.errors import InputError

# The banks write English. With every code page to choose from, a short text's "¼" is misread.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_file(path: Path, field: str, most_bytes: int) -> bytes:
    """At most one byte more than `most_bytes`, which is enough for `check_size` to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(field, f"cannot read {path}: {error.strerror}") from None


def check_size(content: bytes, field: str, most_bytes: int) -> None:
    if len(content) > most_bytes:
        raise InputError(field, f"the file is over {most_bytes >> 20} MB")


def decode(content: bytes) -> str | None:
    """None if the bytes are not text."""
    import chardet

    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
    return content.decode(found["encoding"], "replace") if found["encoding"] else None
