"""Names of Blender data as text."""

from typing import Any


def name_of(data: Any, attribute: str = "name") -> str:
    """Old and imported files hold names that are not UTF-8, which Blender will not decode."""
    try:
        return getattr(data, attribute)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="backslashreplace")
