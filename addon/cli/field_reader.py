"""The chosen fields of hits, with objects and instances numbered as result files have them."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.gather.numpy_gather import look_up
from ..results.hits import Hits
from .fields import ATTRIBUTE, Arrays
from .outputs.metadata import InstanceKey
from .outputs.object_ids import ObjectIds


class FieldReader:
    def __init__(self, fields: Sequence[str], object_ids: ObjectIds) -> None:
        self.fields, self._object_ids = fields, object_ids
        self._instances: dict[InstanceKey, int] = {}
        self.has_hit: bool | None = None  # None until there has been a ray

    def begin_file(self) -> Collection[InstanceKey]:
        """Each file numbers instances as it meets them. Gives the list, which grows."""
        self._instances = {}
        return self._instances

    def read(self, hits: Hits) -> Arrays:
        return self._read(hits, self.numbers(hits))

    def read_bands(self, hits: Hits, rows: int) -> Iterator[Arrays]:
        numbers = self.numbers(hits)
        for top in range(0, len(hits), rows):
            yield self._read(hits[top : top + rows], numbers)

    def numbers(self, hits: Hits) -> dict[str, NDArray[np.int32]]:
        """For each field that is an index, the file's number for each of its values, then -1."""
        ids = self._object_ids.id_of
        numbers = {
            "object_index": [*map(ids, hits.objects)],
            "instancer_index": [*map(ids, hits.instancers)],
        }
        if "instance_index" in self.fields:
            known = self._instances
            keys = ((ids(it.object), ids(it.instancer), it.instance_id) for it in hits.instances)
            numbers["instance_index"] = [known.setdefault(key, len(known)) for key in keys]
        if len(hits):
            self.has_hit = self.has_hit or bool(hits.objects)
        return {field: np.array([*each, -1], np.int32) for field, each in numbers.items()}

    def _read(self, hits: Hits, numbers: dict[str, NDArray[np.int32]]) -> Arrays:
        arrays: Arrays = {}
        for field in self.fields:
            if field.startswith(ATTRIBUTE):
                arrays[field] = hits.attribute(field.removeprefix(ATTRIBUTE))
            else:
                values = getattr(hits, field)
                arrays[field] = look_up(numbers[field], values) if field in numbers else values
        return arrays
