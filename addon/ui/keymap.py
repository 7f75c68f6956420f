"""The tool's keys, made from the user's own keymap so that they select as the user is used to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bpy.types import Context, KeyMapItem

NAMES = {
    "OBJECT": "3D View Tool: Object, Ray Pick",
    "EDIT_MESH": "3D View Tool: Edit Mesh, Ray Pick",
}
HOVER = "view3d.raypick_hover"
MODIFIERS = ("shift", "ctrl", "alt", "oskey", "hyper")
PLAIN_PRESS: dict[str, Any] = {"value": "PRESS", "key_modifier": "NONE", "direction": "ANY"}
PLAIN_PRESS |= dict.fromkeys(MODIFIERS, 0)
MODE_KEYMAPS = {"OBJECT": "Object Mode", "EDIT_MESH": "Mesh"}
VIEWPORT_KEYMAPS = (
    *("Window", "Screen", "Frames", "Grease Pencil"),
    *("3D View", "3D View Generic", "Object Non-modal"),
)
CLICK_MODES = {"extend": "ADD", "deselect": "SUB", "toggle": "XOR"}

# Each gets the first of its keys that Blender does not use.
OWN_KEYS: tuple[tuple[str, tuple[str, ...], dict[str, int], dict[str, bool]], ...] = (
    ("step", ("D", "J"), {}, {}),
    ("step", ("PAGE_DOWN",), {}, {}),
    ("step", ("PAGE_UP",), {}, {"backwards": True}),
    ("freeze", ("F", "J"), {"shift": 1}, {"under_cursor": True}),
)


class Key(NamedTuple):
    operator: str
    event: dict[str, Any]
    properties: dict[str, Any]


def first_item(context: Context, operator: str) -> KeyMapItem | None:
    """The tool's plainest key for this operator."""
    items = [each for each in _items(context, NAMES[context.mode]) if each.idname == operator]
    return min(items, key=lambda each: each.shift_ui + each.ctrl_ui + each.alt_ui, default=None)


def follow_user(context: Context, mode: str, shape: str) -> None:
    """Blender does not say when its keymap changes. What the user edited in ours stays on top."""
    keymap = context.window_manager.keyconfigs.addon.keymaps[NAMES[mode]]
    # Blender lists an add-on's keys last to first.
    wanted = [*_selecting_keys(context, mode, shape), *_own_keys(context, mode)][::-1]
    items = [item for item in keymap.keymap_items if item.idname != HOVER]
    if wanted == [Key(each.idname, _event_of(each), _set_properties(each)) for each in items]:
        return
    for item in items:
        keymap.keymap_items.remove(item)
    for operator, event, properties in wanted:
        item = keymap.keymap_items.new(operator, **event)
        for name, value in properties.items():
            setattr(item.properties, name, value)


def _selecting_keys(context: Context, mode: str, shape: str) -> Iterator[Key]:
    for item in _items(context, f"3D View Tool: Select {shape.title()}"):
        if item.idname == f"view3d.select_{shape.lower()}":
            yield _drag_key(item)
    for item in _items(context, "3D View"):
        if item.idname == "view3d.select_lasso":
            key = _drag_key(item, shape="LASSO")
        elif item.idname == "view3d.select" and (properties := _click_properties(item)):
            key = Key("view3d.raypick_select", _event_of(item), properties)
        else:
            continue
        if not _is_taken(context, key.event, MODE_KEYMAPS[mode]):
            yield key


def _own_keys(context: Context, mode: str) -> Iterator[Key]:
    for operator, choices, held, properties in OWN_KEYS:
        for key in choices:
            event = PLAIN_PRESS | held | {"type": key}
            if not _is_taken(context, event, MODE_KEYMAPS[mode], *VIEWPORT_KEYMAPS):
                yield Key(f"view3d.raypick_{operator}", event, properties)
                break


def _click_properties(item: KeyMapItem) -> dict[str, Any] | None:
    """None for selecting by origin or from a menu, which stay Blender's."""
    theirs = item.properties
    if theirs.center or theirs.enumerate or theirs.object:
        return None
    return {
        "mode": next((mode for name, mode in CLICK_MODES.items() if getattr(theirs, name)), "SET"),
        "deselect_all": theirs.deselect_all,
        "select_passthrough": theirs.select_passthrough,
    }


def _drag_key(item: KeyMapItem, **properties: str) -> Key:
    mode = {"mode": item.properties.mode} if item.properties.is_property_set("mode") else {}
    return Key("view3d.raypick_select_area", _event_of(item), mode | properties)


def _is_taken(context: Context, event: dict[str, Any], *keymaps: str) -> bool:
    values = ("PRESS", "ANY", event["value"], *(["CLICK"] if event["value"] == "PRESS" else []))
    return any(
        item.value in values and all(getattr(item, each) in (-1, event[each]) for each in MODIFIERS)
        for name in keymaps
        for item in _items(context, name)
        if item.type == event["type"] and item.key_modifier == event["key_modifier"]
    )


def _items(context: Context, name: str) -> list[KeyMapItem]:
    keymap = context.window_manager.keyconfigs.user.keymaps.get(name)
    return [item for item in keymap.keymap_items if item.active] if keymap else []


def _event_of(item: KeyMapItem) -> dict[str, Any]:
    names = ("type", "value", "key_modifier", "direction", *MODIFIERS)
    return {name: getattr(item, name) for name in names}


def _set_properties(item: KeyMapItem) -> dict[str, Any]:
    return {name: getattr(item.properties, name) for name in item.properties.keys()}  # noqa: SIM118
