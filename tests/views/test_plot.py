import io
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

from hrm_agent.domain.pressures import Impedance, Pressures
from hrm_agent.views.impedance import BOLUS_COLOUR
from hrm_agent.views.measures import measures
from hrm_agent.views.plot import COLOURS, draw, spread
from support.fields import measured


def test_colours_and_contour_follow_centimetres_on_an_uneven_catheter():
    positions_cm = np.array([*range(0, 30, 2), 30, 31, 32, 33, 34, 35, 40], float)
    breathing = 0.3 * np.sin(np.arange(200) / 5)[:, None]
    plot = draw(Pressures((2 * positions_cm + breathing).astype(np.float32), 10, positions_cm), None)

    picture = np.asarray(Image.open(io.BytesIO(plot.png)).convert("RGB"), float)
    for mmhg in (10, 30, 60, 72):
        row = picture[round(plot.y(mmhg / 2) / 100 * len(picture))].mean(axis=0)
        assert row == pytest.approx(ImageColor.getrgb(COLOURS[mmhg]), abs=16)
    heights = np.array(plot.contour.removeprefix("M").split(), float)[1::2]
    assert heights / 10 == pytest.approx(plot.y(10), abs=0.5)


@pytest.mark.parametrize("rows", [1, 5, 60_000])
@pytest.mark.parametrize("value", [0, np.nan, 1e5])
def test_a_swallow_with_nothing_to_read_is_still_drawn(rows, value):
    plot = draw(Pressures(np.full((rows, 12), value, np.float32), 500, np.arange(12.0)), None)
    assert Image.open(io.BytesIO(plot.png)).width > 0
    assert 1 <= len(plot.ticks_s) <= 11


@given(st.lists(st.floats(0, 100), max_size=7).map(sorted))
def test_labels_never_overlap_or_leave_the_plot(wanted):
    placed = spread(wanted, 10)
    assert all(below - above > 9.98 for above, below in pairwise(placed))
    assert all(5 <= each <= 95 for each in placed)


def test_labels_with_room_stay_on_their_lines():
    assert spread([10, 49, 51, 90], 10) == [10, 45, 55, 90]


def test_a_measure_near_its_limit_is_not_rounded_onto_it():
    near = {"irp_mmhg": None, "dci": 449, "dl_s": 4.46, "break_cm": 5}
    shown = measures([measured().model_copy(update=near)], 15)
    assert [(each.text, each.flag) for each in shown] == [
        ("\N{EN DASH}", None),
        ("449", "low"),
        ("4.46", "low"),
        ("5.0", None),
    ]


def test_time_runs_from_the_mark_where_nothing_was_measured():
    plot = draw(Pressures(np.zeros((100, 12), np.float32), 10, np.arange(12.0), onset_s=8), None)
    assert plot.x(0) == pytest.approx(80, abs=1)


def test_a_test_is_drawn_whole_with_time_from_its_start():
    pressure = np.random.default_rng(0).normal(0, 0.3, (1200, 12)).astype(np.float32)
    pressure[1000:1020] += 60
    plot = draw(Pressures(pressure, 10, np.arange(12.0), onset_s=9), 10, whole=True)

    assert (plot.start_s, plot.end_s) == (-10, 110)
    assert plot.x(91) == plot.x_from_first_row(101) == pytest.approx(101 / 1.2, abs=0.01)
    row = np.asarray(Image.open(io.BytesIO(plot.png)))[100]
    assert 100 * np.flatnonzero(row > 40).mean() / len(row) == pytest.approx(plot.x(91), abs=0.2)


def test_impedance_veils_the_bolus_where_and_when_it_lay_and_greys_a_dead_channel():
    channels_cm = np.arange(10.0, 31, 2)
    kiloohm = np.full((600, len(channels_cm)), 2.5, np.float32)
    kiloohm[240:280, channels_cm == 20] = 0.3
    kiloohm[:, channels_cm == 26] = np.nan
    pressure = np.random.default_rng(0).normal(0, 0.3, (600, 36)).astype(np.float32)
    plot = draw(Pressures(pressure, 20, np.arange(36.0), impedance=Impedance(kiloohm, channels_cm)), 10)
    veil = np.asarray(Image.open(io.BytesIO(plot.impedance_png)).convert("RGBA"))

    def at(time_s, cm):
        return veil[round(plot.y(cm) / 100 * len(veil)), round(plot.x(time_s) / 100 * veil.shape[1])]

    assert at(3, 20).tolist() == [*ImageColor.getrgb(BOLUS_COLOUR), 150]
    assert [at(*place)[3] for place in ((1.5, 20), (4.5, 20), (3, 16), (3, 5), (3, 34))] == [0] * 5
    assert at(3, 26).tolist() == [128, 128, 128, 150]
    assert draw(Pressures(pressure, 20, np.arange(36.0)), 10).impedance_png is None
