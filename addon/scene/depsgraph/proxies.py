"""Scratch objects that make a depsgraph evaluate and list what the user has hidden."""

from collections.abc import Iterable

from bpy.types import BlendData, Depsgraph, Object

from .scratch import scratch_copy
from .sculpt import show_as_sculpted


class Proxies:
    """Hidden objects are instanced by one empty, so they keep their simulations and drivers.

    Metaballs and sculpted meshes would not show that way, and are copied.
    """

    def __init__(self) -> None:
        self.instancer: Object | None = None
        self.instanced: list[Object] = []  # in the order of their persistent ids
        self.copies: dict[Object, Object] = {}  # by the object that each stands for
        self._originals: dict[Object, Object] = {}

    def add(self, hidden: Iterable[Object], scratch: BlendData) -> list[Object]:
        """Returns the objects to link. Call while `editing`."""
        collection = scratch.collections.new("Hidden")
        for original in hidden:
            if original.type == "META" or original.mode == "SCULPT":
                copy = self.copies[original] = scratch_copy(original)
                self._originals[copy] = original
                for switch in "hide_viewport", "hide_render":
                    setattr(copy, switch, False)
                    if copy.animation_data:  # a driver overrules keyframes
                        copy.driver_remove(switch)
                        copy.driver_add(switch).driver.expression = "0"
                if original.mode == "SCULPT":
                    show_as_sculpted(copy)
            else:
                collection.objects.link(original)
                self.instanced.append(original)
        empty = self.instancer = scratch.objects.new("Hidden", None)
        empty.instance_type, empty.instance_collection = "COLLECTION", collection
        return [empty, *self.copies.values()]

    def unhide(self, depsgraph: Depsgraph) -> None:
        """Only this depsgraph's own copies change. Call while `editing`."""
        switch = "hide_render" if depsgraph.mode == "RENDER" else "hide_viewport"
        if self.instancer is not None:
            instanced = self.instancer.evaluated_get(depsgraph).instance_collection.objects
            for each in instanced:
                if each.is_evaluated and getattr(each, switch):
                    setattr(each, switch, False)

    def evaluated(self, original: Object, depsgraph: Depsgraph) -> Object:
        return self.copies.get(original, original).evaluated_get(depsgraph)

    def original_of(self, evaluated: Object) -> Object:
        original = evaluated.original
        return self._originals.get(original, original)


NO_PROXIES = Proxies()
