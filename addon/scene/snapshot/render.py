"""Render geometry: the viewports' wherever that is the same, and else evaluated when outdated."""

from collections import ChainMap
from collections.abc import Set

from bpy.types import Depsgraph, Object

from ..cache.change_tracker import Edits
from ..cache.render_differences import Difference, RenderDifferences
from ..depsgraph.private_depsgraph import Evaluation
from ..depsgraph.view_layer import animates_hiding
from .objects import ObjectCopy
from .read import read_privately
from .snapshot import Snapshot


def read_render(
    depsgraph: Depsgraph,
    previous: Snapshot,
    edits: Edits | None,
    viewport: Snapshot,
    differences: RenderDifferences,
    edited_by_hand: Set[Object] | None,
) -> Snapshot:
    """`edits` are those since `previous`, or None if anything may have changed."""
    owners = differences.rendered
    outdated = reshaped = set(owners) if edits is None else edits.reshaped
    if edits is not None:
        outdated = edits.objects | previous.with_edited_sources(edits) | differences.unreported

    changes: dict[Object, ObjectCopy | None] = {}
    to_evaluate = []
    for owner in filter(differences.is_rendered, outdated) if owners is previous.owners else owners:
        shown = changes[owner] = viewport.copies.get(owner)
        if shown and owner in differences.always_alike:
            continue
        kept = previous.copies.get(owner)
        kept = kept if kept and kept.evaluation else None
        difference = differences.of(owner, edited_by_hand, (shown and shown.sources) or ())
        if owner.hide_render and (
            difference <= Difference.RESOLUTION or not animates_hiding(owner)
        ):
            changes[owner] = None
        elif difference == Difference.NONE and shown:
            changes[owner] = shown
        elif kept and owner not in outdated:
            changes[owner] = kept
        elif (
            difference == Difference.RESOLUTION
            and owner not in reshaped
            and (found := _with_mesh_of(kept, shown))
        ):
            changes[owner] = found
        else:
            changes[owner] = None
            to_evaluate.append(owner)
    earlier = ChainMap(previous.copies, viewport.copies)
    changes |= read_privately(depsgraph, to_evaluate, Evaluation.RENDER, earlier)
    return previous.updated(owners, changes)


def evaluated_anyway(
    edited: set[Object],
    reshaped: Set[Object],
    differences: RenderDifferences,
    edited_by_hand: Set[Object] | None,
) -> set[Object]:
    """Those of the edited objects for which `read_render` takes nothing from the viewports."""
    return {
        each
        for each in filter(differences.is_rendered, edited - differences.always_alike)
        if differences.of(each, edited_by_hand)
        >= (Difference.RESOLUTION if each in reshaped else Difference.ANY)
    }


def _with_mesh_of(rendered: ObjectCopy | None, shown: ObjectCopy | None) -> ObjectCopy | None:
    """The object as it is now, with the mesh that it has for renders."""
    if not (rendered and shown and rendered.prototypes and shown.prototypes):
        return None
    if rendered.sources is not None or shown.sources is not None:
        return None
    kept, evaluation = rendered.prototypes[0], rendered.evaluation
    prototype = shown.prototypes[0]._replace(
        mesh=kept.mesh, renumbered=kept.renumbered, evaluation=evaluation
    )
    return shown._replace(evaluation=evaluation, prototypes=(prototype,))
