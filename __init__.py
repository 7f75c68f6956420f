"""Makes the checkout itself an extension, since Blender wants this file beside the manifest.

It puts the package in addon/ in its own place. The zips and the wheel hold that package directly.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

spec = spec_from_file_location(__name__, Path(__file__).with_name("addon") / "__init__.py")
sys.modules[__name__] = addon = module_from_spec(spec)
spec.loader.exec_module(addon)
