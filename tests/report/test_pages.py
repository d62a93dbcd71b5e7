"""The reports of `base`, `detect`, `cluster` and `apply`, in a browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from outskirts import api
from outskirts.report import Listing, plot_profiles, plot_scores, render_page

MARKUP = "</td><script>document.title='run'</script><img src=x> $\\frac{ 温度"


@pytest.mark.parametrize(
    "columns", ["speed_rpm", "speed_rpm,torque_nm", "speed_rpm,torque_nm,fault"]
)
@pytest.mark.parametrize("command", ["base", "detect", "cluster"])
def test_each_page_opens_and_leads_with_the_finding(run_cli, open_report, command, columns):
    run_cli("example", "in.csv", "--rows", 600)
    facts = run_cli(command, "in.csv", "--columns", columns, "--report", "fit.html", "--save", "m")
    count = facts[{"base": "base_points", "detect": "outliers", "cluster": "clusters"}[command]]
    page = open_report("fit.html")
    assert f"{count} " in page.inner_text("h1") and page.locator("img").count() >= 1
    run_cli("apply", "m", "in.csv", "--report", "apply.html")
    assert "600 rows" in open_report("apply.html").inner_text("h1")


@pytest.mark.parametrize("command", ["base", "detect", "cluster"])
def test_names_and_cells_stay_text(run_cli, open_report, command):
    points = np.vstack([np.random.default_rng(0).normal(size=(300, 2)), [[40, 0]]])
    pd.DataFrame(points, columns=[MARKUP, "y"]).assign(note=MARKUP).to_csv("<b>.csv", index=False)
    run_cli(command, "<b>.csv", "--report", "page.html")
    page = open_report("page.html")
    assert page.title() != "run" and page.locator("script").count() == 1
    assert MARKUP in page.inner_text("body") and "<b>.csv" in page.inner_text("footer")


def test_flagged_rows_give_their_lines_and_sort(run_cli, open_report):
    numbers = np.random.default_rng(0).normal(size=(500, 2)).round(3)
    numbers[[5, 98], 0] = 30, 100
    text = pd.DataFrame(numbers, columns=["x", "y"]).to_csv(index=False)
    Path("in.csv").write_text("A title\n\n" + text)
    run_cli("detect", "in.csv", "--report", "page.html")
    page = open_report("page.html")
    lines = page.locator("tbody td:nth-child(2)")
    assert page.inner_text("tbody td") == "99"
    assert lines.all_inner_texts()[:2] == ["102", "9"]
    assert "x is 100" in page.inner_text("tbody tr")
    page.click("th button")
    assert lines.all_inner_texts() == sorted(lines.all_inner_texts(), key=int)


def test_a_listing_of_any_size_fits_the_page():
    listing = Listing("Rows", list("abcdefgh"), [["&" * 5000] * 8] * 20_000)
    assert len(render_page("Found.", [], [listing], [])) < 2_000_000


@pytest.mark.parametrize("job", ["base", "detect", "cluster"])
def test_a_frame_has_a_page_and_a_notebook_view(open_report, tmp_path, job):
    result = getattr(api, job)(api.example(rows=300).rows, ignore="fault")
    result.to_html(tmp_path / "page.html")
    assert open_report(tmp_path / "page.html").inner_text("h1") == result.finding
    (tmp_path / "notebook.html").write_text(result._repr_html_())
    shown = open_report(tmp_path / "notebook.html").frame_locator("iframe")
    assert shown.locator("h1").inner_text() == result.finding


def test_plots_draw_on_given_axes():
    axes = Figure().subplots(1, 2)
    assert plot_scores([0.1, 0.2, 3], 1, ax=axes[0]) is axes[0] and axes[0].patches
    assert plot_profiles(np.eye(4), [0, 0, 1, 1], ax=axes[1]) is axes[1] and axes[1].texts
