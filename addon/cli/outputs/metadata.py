"""What a result file says about itself."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

from ...core.cameras.view import View

FORMAT_VERSION = 1

# The ids of an object and of its instancer, and its `instance_id`.
InstanceKey: TypeAlias = tuple[int, int, tuple[int, ...] | None]


class Image(NamedTuple):
    view: View
    frame: int


class Metadata(NamedTuple):
    """`names` and `instances` grow while the results are picked, and are whole with the last."""

    names: Sequence[str]  # of objects, by id
    instances: Collection[InstanceKey]  # by `instance_index`
    settings: dict[str, Any]  # the options that shaped the results
    compress: bool
    image: Image | None
