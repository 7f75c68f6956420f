"""A camera's images, frame after frame. Where it stands still, only what changed is picked."""

from collections.abc import Iterator, Sequence

from ..picker import Picker
from ..queries.changed_pixels import changed_area
from ..queries.context import QueryContext
from .field_reader import FieldReader
from .fields import ATTRIBUTE, Arrays, count_columns

# All three bound memory. Each search has a fixed cost, but fields take ten times the room of hits.
SEARCHED_PIXELS, BAND_BYTES, KEPT_BYTES = 1 << 21, 1 << 24, 1 << 28
LARGEST_PATCH = 0.6  # of the image. For more, copying the rest saves nothing


class ImageSequence:
    def __init__(self, picker: Picker, reader: FieldReader, share: float) -> None:
        """It may use this `share` of KEPT_BYTES for its last image."""
        self.picker, self._reader = picker, reader
        self._pixel_bytes = 4 * count_columns(reader.fields)
        self._most_kept = share * KEPT_BYTES if _are_each_pixels_own(reader.fields) else 0
        self._last: tuple[QueryContext, list[Arrays]] | None = None

    def bands(self, instances_first: bool) -> Iterator[Arrays]:
        """Of the image as it is now. With `instances_first`, the first band has them all listed."""
        context, last, self._last = self.picker._resolve_image(), self._last, None
        width, height = context.view.size
        patched = self._patched(*last, context) if last else None
        bands = patched or self._picked(context, instances_first)
        del last  # the last image need not wait for this one
        if width * height * self._pixel_bytes > self._most_kept:
            yield from bands
            return
        kept = []
        for band in bands:
            kept.append(band)
            yield band
        self._last = context._replace(alpha=None), kept  # which would hold its textures

    def _picked(self, context: QueryContext, instances_first: bool) -> Iterator[Arrays]:
        width, height = context.view.size
        step = max(SEARCHED_PIXELS // width, 1)
        band_rows = max(BAND_BYTES // (width * self._pixel_bytes), 1)
        parts = [((0, top), (width, min(step, height - top))) for top in range(0, height, step)]
        for part in parts if instances_first and len(parts) > 1 else ():
            self._reader.numbers(context.image(*part))
        for part in parts:
            yield from self._reader.read_bands(context.image(*part), band_rows)

    def _patched(
        self, before: QueryContext, bands: list[Arrays], now: QueryContext
    ) -> list[Arrays] | None:
        """None if too much has changed."""
        whole_width, whole_height = size = now.view.size
        (left, top), (width, height) = part = changed_area(before, now).pixel_rectangle(size)
        if width * height > min(LARGEST_PATCH * whole_width * whole_height, SEARCHED_PIXELS):
            return None
        if not width * height:
            return bands
        patch, patched = self._reader.read(now.image(*part)), []
        for band in bands:
            patched.append(_with_patch(band, patch, left, top))
            top -= len(band["hit"])
        return patched


def _with_patch(band: Arrays, patch: Arrays, left: int, top: int) -> Arrays:
    """In copies, as the band may not be written yet. The patch can start above it."""
    height, width = patch["hit"].shape
    start, end = max(top, 0), min(top + height, len(band["hit"]))
    if start >= end:
        return band
    copies = {field: values.copy() for field, values in band.items()}
    for field, values in patch.items():
        copies[field][start:end, left : left + width] = values[start - top : end - top]
    return copies


def _are_each_pixels_own(fields: Sequence[str]) -> bool:
    """The other pixels decide an instance's number, and an attribute's width and precision."""
    return not any(each == "instance_index" or each.startswith(ATTRIBUTE) for each in fields)
