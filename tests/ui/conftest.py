import pytest

import raypick
import scenes


@pytest.fixture
def registered(empty_scene):
    raypick.register()
    yield
    raypick.unregister()


@pytest.fixture
def middle():
    return scenes.viewport_above()[1]
