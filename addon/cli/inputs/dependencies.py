"""What some of a file's data depends on."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import bpy
from bpy.types import ID


def depended_on(roots: Iterable[ID], matters: Callable[[ID, ID], bool]) -> set[ID]:
    """The roots, and all that they lead to through uses for which `matters(used, user)`."""
    uses = defaultdict(list)
    for used, users in bpy.data.user_map().items():
        for user in users:
            uses[user].append(used)
    found: set[ID] = set()
    pending = list(roots)
    while pending:
        user = pending.pop()
        if user not in found:
            found.add(user)
            pending += [used for used in uses[user] if matters(used, user)]
    return found
