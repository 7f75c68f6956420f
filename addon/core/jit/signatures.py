"""The Numba types of a kernel's arguments, from its annotations."""

from functools import reduce
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

_Item = TypeVar("_Item", bound=np.generic)
# Arrays are in C order. A plain NDArray has one dimension.
Array2: TypeAlias = Annotated[NDArray[_Item], 2]
Array3: TypeAlias = Annotated[NDArray[_Item], 3]

# What elementwise code annotates as Any is one float where it enters a kernel.
_PLAIN = {bool: types.boolean, int: types.int64, float: types.float64, Any: types.float64}


def numba_type(hint: Any) -> Any:
    """What `Annotated` adds is an array's record type, a matrix's shape, an array's number of
    dimensions, or else the Numba type itself.
    """
    if get_origin(hint) is Annotated:
        hint, note = get_args(hint)
        if isinstance(note, np.dtype):
            return from_dtype(note)[::1]
        if isinstance(note, tuple):
            return reduce(types.UniTuple, reversed(note), types.float64)
        return numba_type(hint).copy(ndim=note) if isinstance(note, int) else note
    if hint in _PLAIN:
        return _PLAIN[hint]
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(types_of(hint), hint)
    if get_origin(hint) is tuple:
        return types.BaseTuple.from_types(list(map(numba_type, get_args(hint))))
    item = get_args(hint)[-1]
    item = np.dtype(*get_args(item) or [item])
    return from_dtype(np.uint8 if item.kind == "b" else item)[::1]  # lanes can hold bytes


def types_of(function_or_record: Any) -> tuple[Any, ...]:
    hints = get_type_hints(function_or_record, include_extras=True)
    return tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
