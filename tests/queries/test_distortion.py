"""Every query through a distorted lens."""

import cv2
import numpy as np
import pytest

import scenes
from raypick import Picker, View

K = np.array([[60.0, 0, 47.5], [0, 60, 31.5], [0, 0, 1]])
TERMS = np.array([-0.3, 0, 0.01, 0])


def test_every_query_follows_the_lens_and_stops_at_its_fold(each_search):
    # A pinhole would not see the first, and OpenCV's polynomial folds the second into the image.
    places = np.array([(0.9, 0.1, 1), (1.7, 0, 1)]) * 4
    seen, _ = (scenes.plane(size=0.3, location=each) for each in places)
    expected = cv2.projectPoints(places, np.zeros(3), np.zeros(3), K, TERMS)[0][:, 0]
    picker = Picker(View.from_intrinsics(K, np.eye(4), scenes.SIZE, distortion=TERMS))
    assert picker.view.contains(expected).all()

    pixels, visible = picker.project(places)
    assert visible.tolist() == [True, False]
    assert pixels[0] == pytest.approx(expected[0])
    assert np.isnan(pixels[1]).all()
    assert picker.pick(expected[0]).location[:] == pytest.approx(places[0], abs=1e-6)
    assert picker.pick_many(expected).hit.tolist() == [True, False]
    assert picker.explain(expected[0]).view.direction == pytest.approx((0.9, -0.1, -1))
    assert picker.explain((0, 0)).hit is None
    assert list(picker.visible_faces()) == picker.visible_objects() == [seen]
    assert list(picker.visible_faces(expected[0] + [(-2, -2), (2, -2), (0, 2)])) == [seen]
    image = picker.pick_image()
    assert list(image.objects) == [seen]
    assert image.depth[image.hit] == pytest.approx(4)
