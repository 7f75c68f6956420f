"""What a result file says about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...core.cameras.view import View

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Metadata:
    names: Sequence[str]  # of objects, by id
    settings: dict[str, Any] = field(default_factory=dict)  # the options that shaped the results
    compress: bool = False


@dataclass(frozen=True, kw_only=True)
class ImageMetadata(Metadata):
    view: "View"
    frame: int
