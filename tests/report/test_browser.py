"""The pages in headless Chromium."""

import re

import numpy as np
import pytest

from hyperunmix.report.comparison import write_comparison
from hyperunmix.report.page import write_report
from tests.report.results import AWKWARD, HOSTILE_NAMES, good_result, noisy_scene, summary_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
PHONE = 360


@pytest.fixture
def show(visit, tmp_path):
    def show(result, **options):
        write_report(result, tmp_path / "report.html")
        return visit(tmp_path / "report.html", **options)

    return show


def click(page, shape, row, column, action="click"):
    image = page.locator(".map").first
    box = image.bounding_box()
    position = {"x": (column + 0.5) / shape[1] * box["width"], "y": (row + 0.5) / shape[0] * box["height"]}
    getattr(image, action)(position=position)


def shown_fractions(page):
    cells = page.locator("#pixel-fractions td:last-child").all_text_contents()
    return [float(cell.removesuffix("%")) / 100 for cell in cells]


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("case", AWKWARD)
def test_any_result_gives_a_working_page_on_a_phone(case, show):
    page = show(AWKWARD[case](), width=PHONE)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.height > 30)")
    assert not re.search(r"\b(nan|inf|None|undefined)\b", page.inner_text("main"))
    page.locator(".map").first.click()
    assert page.is_visible("#inspector")
    assert shown_fractions(page)
    assert "NaN" not in page.inner_html("#inspector")
    assert fits_its_window(page)


@pytest.mark.parametrize("case", ["masked", "unconstrained", "one row"])
def test_a_click_gives_that_pixels_fractions_and_residual(case, show):
    result = AWKWARD[case]()
    page, shape = show(result), result["residual"].shape
    for row, column in [(0, 31), (shape[0] - 1, shape[1] - 1), (shape[0] // 2, 0)]:
        page.keyboard.press("Escape")
        click(page, shape, row, column)
        assert page.text_content("#pixel-place") == f"row {row}, column {column}"
        np.testing.assert_allclose(shown_fractions(page), result["abundances"][row, column], atol=0.0051)
        residual = float(page.text_content("#pixel-residual").split()[-1])
        assert residual == pytest.approx(float(result["residual"][row, column]), rel=0.006)


def test_a_thinned_map_names_the_pixel_it_answers_for(show):
    result = noisy_scene((500, 700), 8, 20)
    page = show(result)
    click(page, (500, 700), 400, 150)
    row, column = map(int, re.findall(r"\d+", page.text_content("#pixel-place")))
    assert (row, column) == pytest.approx((400, 150), abs=5)
    np.testing.assert_allclose(shown_fractions(page), result["abundances"][row, column], atol=0.0051)


def test_a_click_draws_the_observed_and_modelled_spectra(show):
    result = AWKWARD["masked"]()
    result["brightness"] *= 0.8
    page = show(result)
    click(page, (24, 70), 13, 40)
    assert page.text_content("#spectra-place") == "at this pixel"
    low, _, high = map(float, page.locator("#inspector .y-tick").all_text_contents())
    modelled = 0.8 * result["abundances"].values[13, 40] @ result["endmembers"].values
    observed = result["observed"].sel(coarse_y=13, coarse_x=40).values
    for name, expected in [("modelled", modelled), ("observed", observed)]:
        path = page.get_attribute(f"#{name}", "d")
        heights = 1 - np.array(re.findall(r" ([\d.]+)", path), float) / 999
        assert path.count("M") == 2
        np.testing.assert_allclose(
            low + heights * (high - low), expected[np.isfinite(modelled)][::-1], atol=0.003
        )
    page.keyboard.press("ArrowRight")
    assert page.text_content("#pixel-place") == "row 13, column 41"
    assert "row 13, column 40, the nearest" in page.text_content("#spectra-place")


def test_a_masked_pixel_shows_no_numbers(show):
    page = show(AWKWARD["masked"]())
    click(page, (24, 70), 3, 5)
    assert page.text_content("#pixel-residual") == "no data"
    assert page.is_hidden("#pixel-fractions") and page.is_hidden("#pixel-spectra")


def test_a_library_pixel_lists_what_is_present(show):
    page = show(AWKWARD["library"]())
    click(page, (20, 25), 4, 5)
    assert page.locator("#pixel-fractions th").all_text_contents() == ["material 34", "296 others"]
    assert shown_fractions(page) == pytest.approx([0.9, 0.04])


def test_the_panel_does_not_hide_a_tapped_pixel(show):
    page = show(good_result(), width=PHONE, has_touch=True)
    click(page, (30, 44), 28, 10, "tap")
    assert page.text_content("#pixel-place") == "row 28, column 10"
    assert page.locator(".marker").first.bounding_box()["y"] < page.locator("#inspector").bounding_box()["y"]


def test_text_from_files_stays_text(show):
    page = show(AWKWARD["everything"]())
    page.locator(".map").first.click()
    assert page.locator(".name").all_text_contents() == HOSTILE_NAMES
    assert page.locator("#pixel-fractions th").all_text_contents() == HOSTILE_NAMES
    assert page.text_content("h1") == "<u>scene.hdr"
    assert page.text_content("#command") == "hyperunmix run '<u>'"
    assert page.locator("#notes li").all_text_contents() == ["first <u>note", "second note"]
    assert page.locator("u, b, img[src=x]").count() == 0


def test_a_patch_is_boxed_where_it_lies(show):
    result = good_result()
    result["residual"][6:12, 22:33] = 0.3
    page = show(result)
    assert "66 pixels" in page.text_content("[data-kind=missing-material]")
    image, box = page.locator("#fit .map").bounding_box(), page.locator(".patch").bounding_box()
    assert (box["x"] + box["width"] / 2 - image["x"]) / image["width"] == pytest.approx(27.5 / 44, abs=0.01)
    assert (box["y"] + box["height"] / 2 - image["y"]) / image["height"] == pytest.approx(9 / 30, abs=0.01)


def test_the_page_reads_without_scripts_and_prints_without_the_panel(show):
    still = show(good_result(), java_script_enabled=False)
    assert still.locator(".material img").count() == 5
    assert "Click" not in still.inner_text("main")
    page = show(good_result())
    page.locator(".map").first.click()
    page.emulate_media(media="print")
    assert page.is_hidden("#inspector") and page.locator(".marker").first.is_hidden()


def test_a_comparison_marks_the_best_and_leaves_holes_open(visit, tmp_path):
    methods = ["<b>first", "second", "third"]
    summary = summary_of(methods, HOSTILE_NAMES).query("not (method == 'third' and metric == 'seconds')")
    results = {method: good_result(names=HOSTILE_NAMES) for method in methods}
    write_comparison(summary, results, tmp_path / "page.html", title="<u>Title", notes=["<u>note"])
    page = visit(tmp_path / "page.html", width=PHONE)
    overall, by_material = page.locator(".scores").nth(0), page.locator(".scores").nth(1)
    assert overall.locator("tbody th").all_text_contents() == methods
    assert overall.locator(".best").all_text_contents() == ["0.1"] * 3  # not the unknown metric
    assert overall.locator("tr:last-child td").all_text_contents()[1:3] == ["0.3 ± 0.012", "–"]
    assert by_material.locator("thead th").all_text_contents()[1:] == HOSTILE_NAMES
    assert page.locator(".map").count() == 15
    assert page.locator("u, b, img[src=x]").count() == 0
    assert fits_its_window(page)


def test_a_comparison_of_many_methods_stays_under_five_megabytes(tmp_path):
    results = dict.fromkeys(map(str, range(19)), noisy_scene((300, 300), 12, 600))
    write_comparison(summary_of(results, list("abcdefghijkl")), results, tmp_path / "page.html")
    assert 1e6 < (tmp_path / "page.html").stat().st_size < 5e6
