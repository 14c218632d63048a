from xml.etree import ElementTree

from twlearn.measuring.measures import Measures
from twlearn.measuring.plot import precision_recall_svg

SVG = "{http://www.w3.org/2000/svg}"
HALF = Measures(10, 5, 5, 0, 0.0)


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(SVG + tag))


def test_names_stay_text():
    svg = precision_recall_svg({'<script>&"\x00\ud800': [HALF]}, title="</title><b>")
    assert {'<script>&"\ufffd\ufffd', "</title><b>"} <= {text.text for text in elements(svg, "text")}
    assert not elements(svg, "script")


def test_steps_leave_out_beaten_points_and_the_ring_lies_on_its_point():
    beaten, everything = Measures(10, 4, 4, 4, 4.0), Measures(10, 10, 10, 10, 10.0)
    svg = precision_recall_svg({"rules": [everything, beaten, HALF]}, HALF)
    assert "M64 48.0V48.0H302.0V226.0H540.0" in {path.get("d") for path in elements(svg, "path")}
    assert ("302.0", "48.0", "8") in {tuple(map(circle.get, ("cx", "cy", "r"))) for circle in elements(svg, "circle")}
    assert "0.750" in {text.text for text in elements(svg, "text")}


def test_curves_without_predictions_are_only_in_the_legend():
    svg = precision_recall_svg({"none": [], "silent": [Measures(0, 0, 0, 0, 0.0)]})
    assert len(elements(svg, "circle")) == 2
