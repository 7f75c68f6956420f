"""Finding objects by the names that options and tables give."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence

import bpy
from bpy.types import Object

from ...scene.names import name_of


def by_name(objects: Iterable[Object]) -> dict[str, Object]:
    """A linked object whose name is not its alone is called "Cube [library.blend]"."""
    listed = list(objects)
    uses = Counter(map(name_of, listed))
    return {name_of(it, "name" if uses[name_of(it)] == 1 else "name_full"): it for it in listed}


def find_objects(option: str, given: Sequence[str]) -> list[Object]:
    """A name is an object's or else a collection's. Commas part names, unless one has a comma."""
    known = {name_of(each): list(each.all_objects) for each in bpy.data.collections}
    known |= {name: [each] for name, each in by_name(bpy.data.objects).items()}
    found = []
    for text in given:
        for name in [text] if text in known else map(str.strip, text.split(",")):
            if name not in known:
                hint = suggestion(name, known)
                raise ValueError(f"{option}: the scene has no object or collection {name!r}{hint}")
            found += known[name]
    return found


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=3, cutoff=0)
    return f"; it has {', '.join(map(repr, close))}" if close else ""
