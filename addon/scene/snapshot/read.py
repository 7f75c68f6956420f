"""Reads objects from the user's depsgraph or a private one, and only those that edits outdate."""

from collections.abc import Collection, Mapping

from bpy.types import Depsgraph, Object

from ..cache.change_tracker import Edits
from ..depsgraph.private_depsgraph import Evaluation, evaluate_privately
from ..depsgraph.proxies import Proxies
from ..depsgraph.view_layer import viewport_objects
from ..steps import Steps, finish
from .base_indices import map_in_place
from .instancers import shows_only_itself
from .objects import ObjectCopy, ObjectReader
from .snapshot import Snapshot


def read_viewport(depsgraph: Depsgraph, previous: Snapshot, edits: Edits | None) -> Steps[Snapshot]:
    """`edits` are those since `previous`, or None if anything may have changed."""
    earlier = previous.copies
    edits = edits or Edits(set(earlier), set(earlier), scene=True)
    # Membership first: after a change to the scene, an edited object may be gone.
    relist = edits.scene or any(_was_switched(each, each in earlier) for each in edits.objects)
    owners = viewport_objects(depsgraph) if relist else previous.owners
    through_sources = previous.with_edited_sources(edits)
    outdated = through_sources.union(filter(earlier.__contains__, edits.objects))
    reader = ObjectReader(depsgraph, earlier, edits.reshaped)
    stale = [each for each in owners if each in outdated] if relist else list(outdated)
    changes: dict[Object, ObjectCopy | None] = dict.fromkeys(stale)
    only_objects = not (relist or edits.materials)
    scatters = [
        owner
        for owner in stale
        if (scatter := earlier[owner].scatter)
        and (owner not in through_sources or (scatter.placement and only_objects))
    ]
    changes |= yield from reader.moved(scatters)
    if relist:  # new objects come last, so that they find the meshes that they share
        changes.update((each, None) for each in owners if each not in earlier)
    yield
    changes |= yield from reader.read([owner for owner, moved in changes.items() if moved is None])
    return previous.updated(owners, changes)


def read_privately(
    depsgraph: Depsgraph,
    owners: Collection[Object],
    evaluation: Evaluation,
    earlier: Mapping[Object, ObjectCopy],
) -> dict[Object, ObjectCopy]:
    """Leaves out an object that a render hides, unless the evaluation unhides it."""

    def read(private: Depsgraph, proxies: Proxies) -> dict[Object, ObjectCopy]:
        shown = owners
        if Evaluation.UNHIDDEN not in evaluation:
            listed = {each.original for each in private.objects}
            shown = [
                o for o in owners if o in listed or not shows_only_itself(o.evaluated_get(private))
            ]
        copies = finish(ObjectReader(private, earlier, None, evaluation, proxies).read(shown))
        # This depsgraph is about to go, so mapping cannot wait for a hit.
        prototypes = (each for copy in copies.values() for each in copy.prototypes)
        unmapped = {each.mesh: each for each in prototypes if each.needs_map("FACE")}
        map_in_place(["FACE"], unmapped.values(), private, proxies)
        return copies

    return evaluate_privately(depsgraph, owners, evaluation, read) if owners else {}


def _was_switched(edited: Object, was_shown: bool) -> bool:
    """Animation and drivers show and hide objects without a change to the scene."""
    return bool(edited.hide_viewport if was_shown else edited.visible_get())
