"""Run the raypick command from this checkout, installing what it needs on first use."""

import runpy

from environment import enter_environment

if __name__ == "__main__":
    enter_environment()
    runpy.run_module("raypick", run_name="__main__")
