import xml.etree.ElementTree as ET

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.report.page import svg
from hpcfs.report.plots import Series, plot

POINTS = st.lists(st.tuples(st.integers(1, 10**7), st.floats(-1e15, 1e15)), min_size=1, max_size=9)


@given(POINTS, st.booleans())
def test_any_points_get_a_few_distinct_ticks_and_keep_their_order(points, log_x):
    drawn = plot("title", "x", [Series("one", *zip(*points, strict=True))], log_x=log_x)
    for ticks in (drawn.x_ticks, drawn.y_ticks):
        assert 2 <= len({tick.label for tick in ticks}) == len(ticks) <= 11
    by_height = sorted(zip(points, drawn.traces[0].markers, strict=True), key=lambda p: -p[0][1])
    heights = [marker.y for _, marker in by_height]
    assert heights == sorted(heights)


@pytest.mark.parametrize("log_x", [False, True])
def test_a_point_lies_at_the_ticks_of_its_values(log_x):
    series = Series("one", [2, 20, 100], [0.03, 0.4, 0.98], spread=[0, 0.2, 0])
    drawn = plot("title", "x", [series], log_x=log_x, percent=True)
    place = {tick.label: tick.at for tick in drawn.x_ticks + drawn.y_ticks}
    assert drawn.traces[0].markers[1][:4] == (place["20"], place["40%"], place["60%"], place["20%"])


def test_image_is_well_formed_whatever_the_names():
    series = [Series("<script>", [1, 2], [1, 2]), Series("体育 & co", [], [3], style="level")]
    texts = set(ET.fromstring(svg(plot('a "title"', "x", series))).itertext())
    assert {"<script>", "体育 & co", 'a "title"'} <= texts
