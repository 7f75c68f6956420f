"""Images of what is not solid triangles, beside Cycles."""

from dataclasses import replace
from functools import partial
from typing import Any

from raypick import Picker

from .. import cycles, scenes
from ..agreement import compare_faces, image_of
from ..allocations import allocated_by
from ..embree import EmbreeScene
from ..rows import BYTES
from ..trial import Peer, Side, Trial

MOST_OTHER_HAIRS = 0.1  # Cycles draws them as flat ribbons


def cut_outs(trial: Trial) -> None:
    subject = scenes.build(trial)
    cycles.set_up()
    solid = EmbreeScene().image()["face"]
    trial.time(
        "{}x{} image with alpha".format(*trial.image_size()),
        Side(_image),
        Peer(
            partial(_image, alpha_threshold=0),
            name="the same, opaque",
            compare=lambda _, opaque: compare_faces(opaque.face, solid),
            target=0.25,
        ),
        _rendering(subject, target=5),
        warm_up=True,
        most_rounds=2,
    )


def primitives(trial: Trial) -> None:
    scenes.build(replace(trial, settings=replace(trial.settings, quick=True)))
    Picker.from_camera(size=(960, 540)).pick_image().face.max()  # loads the kernels

    subject = scenes.build(trial)
    cycles.set_up()
    share = MOST_OTHER_HAIRS if trial.scene == "hairs" else cycles.MOST_OTHER_SURFACES
    for which in ("the first", "again"):
        work = "{}x{} image, {}".format(*trial.image_size(), which)
        trial.time(work, Side(_image), _rendering(subject, share), most_rounds=1)

    if trial.wants("Memory"):
        scenes.build(trial)
        kept, peak = allocated_by(_image)
        trial.report("Memory kept", kept, unit=BYTES)
        trial.report("Memory at the peak", peak, unit=BYTES)


def _image(**options: Any) -> Any:
    return image_of(Picker.from_camera(**options))


def _rendering(
    subject: scenes.Subject, share: float = cycles.MOST_OTHER_SURFACES, target: float | None = None
) -> Peer:
    def same(hits: Any, _: None) -> None:
        cycles.compare(hits.location, cycles.rendered_locations(), subject, share)

    return Peer(cycles.render, name=cycles.NAME, compare=same, target=target)
