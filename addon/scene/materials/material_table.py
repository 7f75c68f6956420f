"""Which see-through material, if any, each face of each instance has."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .material import MaterialCopy, Shading, Slots
from .program import Program

Indices = NDArray[np.int32]

OPAQUE, BY_SLOT = -1, -2


class MaterialTable:
    def __init__(self, slots: Sequence[Slots], slots_index: Indices, shading: Shading) -> None:
        """`slots_index` has each instance's place in `slots`."""
        used = np.flatnonzero(np.bincount(slots_index)).tolist()
        alphas = {each: shading.surface(each).alpha for index in used for each in slots[index]}
        self.see_through: list[tuple[MaterialCopy, float | Program]] = [
            each for each in alphas.items() if each[1] != 1
        ]
        if not self.see_through:
            return
        self.least_alpha = min(0 if isinstance(a, Program) else a for _, a in self.see_through)

        # A slot past an object's last stands for the last.
        numbers = {material: number for number, (material, _) in enumerate(self.see_through)}
        self._by_slot = np.full((len(slots), max(map(len, slots))), OPAQUE, np.int32)
        for index in used:
            own = [numbers.get(each, OPAQUE) for each in slots[index]]
            self._by_slot[index, : len(own)], self._by_slot[index, len(own) :] = own, own[-1]
        uniform = (self._by_slot == self._by_slot[:, :1]).all(axis=1)
        self._by_instance = np.where(uniform, self._by_slot[:, 0], np.int32(BY_SLOT))[slots_index]
        self._slots_index = slots_index
        self.may_pass = self._by_instance != OPAQUE

    def clear(self, threshold: float) -> list[int]:
        """The numbers of the materials that let every ray through."""
        alphas = enumerate(alpha for _, alpha in self.see_through)
        return [n for n, alpha in alphas if not isinstance(alpha, Program) and alpha < threshold]

    def instances_all_of(self, numbers: list[int]) -> NDArray[np.bool_]:
        return np.isin(self._by_slot, numbers).all(axis=1)[self._slots_index]

    def instances_with(self, numbers: list[int]) -> NDArray[np.bool_]:
        """Those that have one of these materials in a slot."""
        return np.isin(self._by_slot, numbers).any(axis=1)[self._slots_index]

    def numbers(self, instances: Indices, slots: Callable[[], Indices]) -> Indices:
        """For each hit, its material's place in `see_through`, or OPAQUE."""
        numbers = self._by_instance.take(instances)
        if (numbers == BY_SLOT).any():
            slot = slots().clip(0, self._by_slot.shape[1] - 1)
            numbers = self._by_slot[self._slots_index.take(instances), slot]
        return numbers
