"""Compares instances that were worked out as arrays with a few that Blender lists.

Blender promises neither its order of products nor its ids, so the first instancer of each kind
in a process has to bear them out.
"""

from collections.abc import Hashable, Mapping
from itertools import groupby, islice
from operator import attrgetter

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from .blocks import Layout
from .instancers import collection_of
from .instances import ID_LEVELS
from .transforms import matrix_of, placed

MOST_COMPARED = 200

Row = tuple[tuple[int, ...], tuple[float, ...], Object, int]  # id, matrix, source and its vertices

_OWN_SURFACE = (-1,) * ID_LEVELS
_ID_WEIGHTS = 1009 ** np.arange(ID_LEVELS, dtype=np.int64)
_agrees: dict[Hashable, bool] = {}  # by kind


def confirmed(depsgraph: Depsgraph, layouts: Mapping[Object, Layout]) -> list[Object]:
    """Those of these evaluated instancers whose kind agrees with Blender's listing."""
    kinds = {each: (each.type, layout.nesting) for each, layout in layouts.items()}
    if unchecked := set(kinds.values()) - _agrees.keys():
        listed = iter(depsgraph.object_instances)
        for parent, instances in groupby(listed, attrgetter("parent")):
            if (layout := layouts.get(parent)) is None:
                continue
            if kinds[parent] in unchecked:
                rows = [_row_of(each) for each in islice(instances, MOST_COMPARED)]
                _agrees[kinds[parent]] = _has_rows(parent, layout, rows)
                unchecked.remove(kinds[parent])
                if not unchecked:
                    break
            others = max(len(layout.ids) - MOST_COMPARED - 2, 0)
            next(islice(listed, others, others), None)  # far quicker than asking for their parents
        for each, kind in kinds.items():
            if kind not in _agrees:  # Blender lists no instance of any such instancer
                _agrees[kind] = _has_rows(each, layouts[each], [])
    return [each for each, kind in kinds.items() if _agrees[kind]]


def _row_of(instance: DepsgraphObjectInstance) -> Row:
    shown, source, parent = instance.object, instance.instance_object, instance.parent
    ids = _OWN_SURFACE if source == parent and parent.type != "MESH" else instance.persistent_id[:]
    matrix = tuple(value for row in instance.matrix_world for value in row)
    return ids, matrix, source.original, _vertices(shown)


def _has_rows(instancer: Object, layout: Layout, listed: list[Row]) -> bool:
    """Whether `listed` are all of its instances, or are among them if they may be only some."""
    are_only_some = len(listed) == MOST_COMPARED
    # A layout has what its inner empties instance, but not those empties.
    listed = [row for row in listed if not collection_of(row[2])]
    sources = [
        (each if isinstance(each, Object) else instancer).original for each in layout.sources
    ]
    is_instance = np.array([each != instancer for each in layout.sources], bool)
    wanted = is_instance[layout.source_index]
    if are_only_some:
        sought = np.reshape([row[0] for row in listed], (-1, ID_LEVELS))
        wanted &= np.isin(layout.ids @ _ID_WEIGHTS, sought @ _ID_WEIGHTS)
    elif wanted.sum() != len(listed):
        return False
    columns = layout.ids, placed(matrix_of(instancer), layout.chains), layout.source_index
    ours = {
        (tuple(ids), tuple(matrix.ravel().tolist()), sources[at], _vertices(layout.sources[at]))
        for ids, matrix, at in zip(*(each[wanted] for each in columns), strict=True)
    }
    return ours.issuperset(listed)


def _vertices(source: Object) -> int:
    return len(getattr(getattr(source, "data", source), "vertices", ()))
