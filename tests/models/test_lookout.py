"""Looking round for other people stays cheap, whatever the picture does."""

from types import SimpleNamespace

import numpy as np

from posewire_models.detector import cuts
from posewire_models.detector.crop import Crop
from posewire_models.detector.lookout import Glances, Sweeps

PERSON = SimpleNamespace(points=np.array([(40.0, 30), (60, 80)]), next_crop=Crop(50, 55, 60, 0))


def noise(rng, shape=(120, 200, 3)):
    return rng.integers(256, size=shape, dtype=np.uint8)


def test_a_screen_that_never_rests_costs_few_glances_and_leaves_one_for_a_newcomer():
    rng = np.random.default_rng(0)
    picture = noise(rng)
    glances = Glances()

    def count(pictures, columns):
        regions = []
        for _ in range(pictures):
            picture[:, columns] = noise(rng)[:, columns]
            regions.append(glances.region(picture, PERSON, is_picture_cheap=True, wants_anybody=False))
        return sum(region is not None for region in regions)

    assert 5 < count(1810, slice(0, 20)) <= 13
    assert count(9, slice(100, 200)) == 1


def test_sweeps_that_do_not_help_become_rare():
    picture = np.zeros((360, 640, 3), np.uint8)
    sweeps = Sweeps()
    looks = []
    for t in np.arange(0, 300, 0.1):
        sweeps.start(picture, PERSON.next_crop, t)
        if sweeps.is_under_way:
            sweeps.next_region(picture)
            looks.append(t)
    assert 0 < sum(t >= 60 for t in looks) / (240 * 30) < 0.01


def test_somebody_who_fills_half_of_the_picture_is_no_cut():
    rng = np.random.default_rng(0)
    before = noise(rng, (48, 48, 3))
    after = before.copy()
    after[:, 24:] = 0
    assert not cuts.is_cut(before, after)
    assert cuts.is_cut(before, noise(rng, (48, 48, 3)))
