"""What the add-on may import, and when."""

import ast
import importlib.util
import subprocess
import sys

import pytest

from checkout import ADDON

SOURCES = sorted(ADDON.rglob("*.py"))

# A module may import from its own part and from those of a lower level.
LEVELS = {"core": 0, "camera_files": 1, "scene": 1, "results": 2, "queries": 3}
LEVELS |= {"picker": 4, "selection": 4, "ui": 5, "cli": 5, "__init__": 6, "__main__": 6}

BLENDER_MODULES = {"blf", "bmesh", "bpy", "gpu", "mathutils"}
BLENDER_MODULES |= {"bl_keymap_utils", "bl_ui", "bpy_extras", "gpu_extras", "rna_keymap_ui"}
SHIPPED_WITH_BLENDER = BLENDER_MODULES | {"charset_normalizer", "numpy"}
BUNDLED = {"llvmlite", "numba", "plyfile"}


def nodes_of(source):
    return ast.walk(ast.parse(source.read_text(encoding="utf-8")))


def imports_of(source):
    """Dotted names, from `addon` for its own modules. Those inside functions count too."""
    package = ".".join(source.relative_to(ADDON.parent).parent.parts)
    for node in nodes_of(source):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def packages_imported_by(source):
    return {name.partition(".")[0] for name in imports_of(source)}


def part_of(source):
    return source.relative_to(ADDON).with_suffix("").parts[0]


def may_import(importer, imported):
    if imported in {"__package__", "__version__"}:
        return True
    if not (ADDON / imported).exists() and not (ADDON / f"{imported}.py").exists():
        imported = "__init__"
    return importer == imported or LEVELS[imported] < LEVELS[importer]


def test_imports_point_one_way():
    backward = [
        f"{source.relative_to(ADDON)} imports {name}"
        for source in SOURCES
        for name in imports_of(source)
        if name.startswith("addon.") and not may_import(part_of(source), name.split(".")[1])
    ]
    assert backward == []


def test_core_knows_nothing_of_blender():
    core = [source for source in SOURCES if part_of(source) == "core"]
    assert core
    assert [source for source in core if packages_imported_by(source) & BLENDER_MODULES] == []


def test_only_what_blender_ships_or_the_zip_bundles_is_imported():
    imported = set().union(*map(packages_imported_by, SOURCES))
    assert imported - sys.stdlib_module_names - SHIPPED_WITH_BLENDER - BUNDLED == {"addon"}


@pytest.mark.parametrize(
    "phrase", [".ray_cast(", "BVHTree", "intersect_ray_tri", "view3d_utils", "sys.path"]
)
def test_the_add_on_casts_its_own_rays_and_leaves_the_import_path_alone(phrase):
    assert [source for source in SOURCES if phrase in source.read_text(encoding="utf-8")] == []


def packages_loaded_by(code):
    """In a new process, beyond those that Blender loads by itself."""
    script = f"import sys, bpy\nbefore = set(sys.modules)\n{code}\n"
    script += "print('loaded:', *{name.partition('.')[0] for name in sys.modules.keys() - before})"
    output = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    return set(output.partition("loaded:")[2].split())


REGISTER_WITHOUT_NUMPY = """
# Blender's own add-ons may have imported it already.
sys.modules.update({name: None for name in before if name.partition(".")[0] == "numpy"})
import raypick
raypick.register()
raypick.unregister()
"""


def test_registering_imports_nothing_heavy():
    loaded = packages_loaded_by(REGISTER_WITHOUT_NUMPY)
    assert loaded - sys.stdlib_module_names - BLENDER_MODULES == {"raypick"}


CLICKS_ON_A_HEAVY_MESH = """
import raypick
raypick.register()
bpy.data.objects["Cube"].modifiers.new("Dense", "SUBSURF").levels = 7
picker = raypick.Picker.from_viewport()
centre = tuple(length // 2 for length in picker.view.size)
for _ in range(20):
    assert bpy.ops.view3d.raypick_select(location=centre, mode="XOR") == {"FINISHED"}
    assert picker.pick(centre).face is not None
    assert len(picker.pick_all(centre)) == 2
raypick.unregister()
"""


def test_a_click_never_imports_numba():
    loaded = packages_loaded_by(CLICKS_ON_A_HEAVY_MESH)
    assert "numpy" in loaded
    assert not loaded & BUNDLED
