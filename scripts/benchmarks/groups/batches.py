"""Whole images and scattered rays, beside Embree filling the same arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import edits, embree, rays, scenes
from ..agreement import answers_of, compare_faces, compare_fields, compare_flags, image_of
from ..embree import EmbreeScene
from ..rows import count
from ..trial import Peer, Side, Trial

SIX_FIELDS = ("distance", "face", "location", "normal", "barycentric", "depth")

Query = Callable[[EmbreeScene], Any]


def against_embree(trial: Trial) -> None:
    subject = scenes.build(trial)
    picker = subject.picker()
    picker.pick_image()  # loads the kernels, which the startup group times
    kept = [EmbreeScene(setup) for setup in embree.FASTEST_SEARCHES]

    def warm(work: str, ours: Callable[[], Any], theirs: Query, **peer: Any) -> None:
        peers = [Peer(partial(theirs, scene), name=embree.NAME, **peer) for scene in kept]
        if trial.scene in ("room", "materials"):  # where the quality of Embree's build matters
            peers[0].name = f"{embree.NAME}, default build"
        trial.time(work, Side(ours), *peers, warm_up=True)

    def just_changed(work: str, ours: Callable[[], Any], theirs: Query, **peer: Any) -> None:
        def build_and_ask(setup: embree.Setup) -> Any:
            scene = EmbreeScene(setup)
            kept_alive.append(scene)  # so that freeing it is not timed
            return theirs(scene)

        def renew() -> None:
            kept_alive.clear()
            edits.renew_meshes()

        kept_alive: list[EmbreeScene] = []
        peers = [
            Peer(partial(build_and_ask, setup), renew, name=embree.NAME, **peer)
            for setup in embree.FASTEST_BUILDS
        ]
        trial.time(f"{work}, just changed", Side(ours, edits.change_topology), *peers)

    def same_faces(ours: Any, theirs: Any) -> None:
        compare_faces(subject.faces_of(ours), theirs["face"])

    def same_fields(ours: Any, theirs: Any) -> None:
        same_faces(ours, theirs)
        compare_fields(ours, theirs, subject.tolerance)

    scattered = rays.scattered(trial.sized(1_000_000), subject.bounds)
    origins, directions = rays.origins_and_directions(scattered)
    pixels, many = "{}x{} image".format(*trial.image_size()), count(len(scattered))
    only_faces = f"{pixels}, face", partial(image_of, picker, ["face"]), EmbreeScene.image
    casting = (
        f"{many} scattered rays",
        lambda: answers_of(picker.cast_many(origins, directions)),
        partial(EmbreeScene.cast, rays=scattered),
    )

    warm(*only_faces, compare=same_faces, target=2)
    warm(
        f"{pixels}, six fields",
        partial(image_of, picker, SIX_FIELDS),
        partial(EmbreeScene.image, with_fields=True),
        compare=same_fields,
        target=2,
        floor=1.3,
    )
    warm(*casting, compare=subject.compare, target=2, floor=1.3)
    warm(
        f"{many} rays, occluded",
        lambda: picker.occluded(origins, directions),
        partial(EmbreeScene.occluded, rays=scattered),
        compare=compare_flags,
        target=2,
        floor=1.2,
    )
    just_changed(*only_faces, compare=same_faces)
    just_changed(*casting, compare=subject.compare)
