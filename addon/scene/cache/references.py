"""Holds on to the objects that a picker was given, through undo and file loads."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import ID, Collection, Object

from ..names import name_of


class References:
    """Undo and loading replace datablocks, so each is found again by its id or else its name."""

    def __init__(self, datablocks: Iterable[ID], kind: str = "objects") -> None:
        self._known = [(each.session_uid, name_of(each, "name_full")) for each in datablocks]
        self._kind = kind
        self._generation = -1
        self._objects: frozenset[Object] = frozenset()

    @classmethod
    def to_objects(cls, objects: Any, name: str = "objects") -> "References":
        """From an object, a collection, or any number of objects."""
        if isinstance(objects, Collection):
            if objects.is_embedded_data:  # a scene's own collection is not in bpy.data
                scenes = [each for each in bpy.data.scenes if each.collection == objects]
                return cls(scenes, "scenes")
            return cls([objects.original], "collections")
        many = isinstance(objects, Iterable) and not isinstance(objects, str | Object)
        given = list(objects) if many else [objects]
        for each in given:
            if not isinstance(each, Object):
                raise TypeError(f"{name} must be Blender objects or a collection, not {each!r}")
        return cls(each.original for each in given)

    def objects(self, generation: int) -> frozenset[Object]:
        """Those that still exist. The answer is kept while the scene's `generation` lasts."""
        if generation != self._generation:
            found = [each for entry in self._find() for each in _objects_in(entry)]
            self._generation, self._objects = generation, frozenset(found)
        return self._objects

    def _find(self) -> list[ID]:
        everything = getattr(bpy.data, self._kind)[:]
        by_uid = {each.session_uid: each for each in everything}
        by_name: dict[str, ID] = {}
        if any(uid not in by_uid for uid, _ in self._known):
            by_name = {name_of(each, "name_full"): each for each in everything}
        found = []
        for index, (uid, name) in enumerate(self._known):
            if (datablock := by_uid.get(uid) or by_name.get(name)) is not None:
                self._known[index] = datablock.session_uid, name_of(datablock, "name_full")
                found.append(datablock)
        return found


def _objects_in(datablock: ID) -> Iterable[Object]:
    if isinstance(datablock, Object):
        return [datablock]
    return datablock.all_objects if isinstance(datablock, Collection) else datablock.objects
