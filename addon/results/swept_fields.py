"""The fields that points and hair have in a way of their own."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.gather.numpy_gather import RayRows
from ..core.numpy_search.batch import rows_of
from ..core.ragged import Ragged
from ..core.rays import HitRecords
from ..core.swept_spheres.surface import local_point, swept_normal

if TYPE_CHECKING:
    from .hit_data import ManyHits, OneHit

NO_KEY = (np.nan,) * 4


def of_one(at: "OneHit", normal: bool) -> Any:
    """The normal, or else the local location."""
    t, instance, primitive, u, *_ = at.records
    matrix = at.filtered.world.world_to_local[instance].tolist()
    point = local_point(matrix, at.ray, t)
    if not normal:
        return point
    geometry: Any = at.prototype.mesh.geometry
    a, b = (keys[primitive].tolist() for keys in geometry.ends)
    return swept_normal(matrix, point, a, b, u)


def of_many(at: "ManyHits", normal: bool) -> Any:
    """The same for a batch that hit only points and hair."""
    records, world = at.records, at.filtered.world
    geometries: dict[int, Any] = {key: each.mesh.geometry for key, each in at.prototypes.items()}
    ends = {each: each.ends for each in geometries.values()} if normal else {}
    tables = [
        Ragged(
            {k: ends[g][end] for k, g in geometries.items()}, at.filtered.prototype_index, NO_KEY
        )
        for end in range(2 * normal)
    ]

    def compute(rows: RayRows) -> Any:
        instances: Any = records.instance[rows]
        matrices = rows_of(world.world_to_local, instances)
        point = local_point(matrices, at.rays.take(rows), records.t[rows])
        if not normal:
            return point
        a, b = (
            tuple(each.take(instances, records.triangle[rows]).T.astype(float)) for each in tables
        )
        return swept_normal(matrices, point, a, b, records.u[rows])

    return at.gather.at_hits(compute, np.float32, 3)


def only(records: HitRecords, instances: NDArray[np.bool_]) -> HitRecords:
    """With no instance and no primitive for the hits on other instances."""
    kept, none = np.append(instances, False)[records.instance], np.int32(-1)
    return records._replace(
        instance=np.where(kept, records.instance, none),
        triangle=np.where(kept, records.triangle, none),
        instance_was_hit=records.instance_was_hit & instances,
    )
