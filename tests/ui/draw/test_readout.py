import bpy
import pytest

import scenes
from raypick.ui.draw.readout import lengths


@pytest.mark.parametrize(
    ("units", "values", "text"),
    [
        ({}, (1.5, 0), "1.500,  0.000 m"),
        ({}, (0.002, -0.00012), "0.00200,  -0.00012 m"),
        ({}, (0.0,), "0.000 m"),
        ({"length_unit": "MILLIMETERS"}, (0.002, 0.00004), "2.000,  0.040 mm"),
        ({"length_unit": "MILLIMETERS", "scale_length": 0.001}, (4,), "4.000 mm"),
        ({"length_unit": "ADAPTIVE"}, (0.002, 0.05), "0.200,  5.000 cm"),
        ({"system": "IMPERIAL", "length_unit": "INCHES"}, (0.254,), "10.000 in"),
        ({"system": "NONE"}, (2,), "2.000"),
    ],
)
def test_case_68_lengths_are_in_the_scenes_units(units, values, text):
    scenes.configure(bpy.context.scene.unit_settings, **units)
    assert lengths(values) == text
