"""Goes back to the evaluated meshes of prototypes, for what is too costly to copy beforehand."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from bpy.types import Depsgraph, Mesh, Object

from ..depsgraph.handlers import unnoticed
from ..depsgraph.private_depsgraph import Evaluation, evaluate_privately
from ..depsgraph.proxies import NO_PROXIES, Proxies
from .base_indices import map_by_copies, map_in_place
from .instance_arrays import revisit_stand_ins
from .instances import Occurrence, visit_listed
from .prototypes import Prototype

Result = TypeVar("Result")

# There, each mesh costs Blender a pass over all of the file's objects.
MOST_MAPPED_IN_USERS_DEPSGRAPH = 500


def changed_since(prototype: Prototype) -> ReferenceError:
    return ReferenceError(f"the mesh of {prototype.object_name!r} has changed since it was picked")


def map_base_indices(prototypes: list[Prototype], domains: list[str], depsgraph: Depsgraph) -> None:
    in_place = partial(map_in_place, domains)
    # In Edit Mode, numbers on any copy of the mesh would land in the user's BMesh.
    unedited = [each for each in prototypes if not each.object.data.is_editmode]
    _revisit(unedited, depsgraph, in_place, len(unedited) > MOST_MAPPED_IN_USERS_DEPSGRAPH)
    left = (each for each in prototypes if each.needs_map(domains[-1]))
    for group in _by_evaluation(left).values():
        map_by_copies(domains, group, depsgraph)


def read_meshes(
    prototypes: Sequence[Prototype],
    read: Callable[[Prototype, Object, Mesh], Result],
    depsgraph: Depsgraph,
) -> list[Result]:
    results: dict[int, Result] = {}

    def read_one(prototype: Prototype, at: Occurrence) -> None:
        with at.shown_mesh() as mesh:
            if prototype.mesh.is_copy_of(mesh):
                results[id(prototype)] = read(prototype, at.shown, mesh)

    def read_group(group: list[Prototype], depsgraph: Depsgraph, proxies: Proxies) -> None:
        listed = {(p.view_layer_object, p.ordinal): p for p in group if not p.has_base_mesh}
        for each in group:
            if each.has_base_mesh:
                read_one(
                    each, Occurrence.of(proxies.evaluated(each.object, depsgraph), each.object)
                )

        def visit(owner: Object, at: Occurrence) -> None:
            if (prototype := listed.get((owner, at.ordinal))) and (
                at.mesh or at.shown.type == "MESH"
            ):
                read_one(prototype, at)

        revisit_stand_ins(depsgraph, {owner for owner, ordinal in listed if ordinal < 0}, visit)
        if owners := {owner for owner, ordinal in listed if ordinal >= 0}:
            visit_listed(depsgraph, proxies, owners, visit)

    _revisit(prototypes, depsgraph, read_group)
    for each in prototypes:
        if id(each) not in results:
            raise changed_since(each)
    return [results[id(each)] for each in prototypes]


def _revisit(
    prototypes: Iterable[Prototype],
    depsgraph: Depsgraph,
    visit: Callable[[list[Prototype], Depsgraph, Proxies], None],
    privately: bool = False,
) -> None:
    for evaluation, group in _by_evaluation(prototypes).items():
        if evaluation or privately:
            owners = dict.fromkeys(each.view_layer_object for each in group)
            evaluate_privately(depsgraph, owners, evaluation, partial(visit, group))
        else:
            with unnoticed(depsgraph):
                visit(group, depsgraph, NO_PROXIES)


def _by_evaluation(prototypes: Iterable[Prototype]) -> dict[Evaluation, list[Prototype]]:
    groups = defaultdict(list)
    for each in prototypes:
        groups[each.evaluation].append(each)
    return groups
