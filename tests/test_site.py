"""The pages, built from the results that are stored in the repository."""

import re
from dataclasses import replace

import pytest
from conftest import ROOT

from loaderkit.analysis import stored
from loaderkit.report import figures, site


@pytest.fixture(scope="module")
def results():
    return stored.load(ROOT / "results")


@pytest.fixture
def headlines(results):
    return [r for r in stored.newest(results) if r.benchmark == "sac.Headline.track_time_per_item"]


def test_stored_results_open_whole_and_name_no_path(results):
    assert stored.damaged_files(ROOT / "results") == []
    assert {"current", "torch-1.5", "reverb-0.14", "zarr-3"} <= {r.stack for r in results}
    for path in (ROOT / "results").glob("*/*"):
        assert not re.search(r'[" ]/\w+/|://', path.read_text()), path.name


def test_the_front_page_gives_rates_with_intervals_in_version_order(headlines, tmp_path):
    site.write(headlines, tmp_path)
    page = (tmp_path / "index.html").read_text()
    for result in headlines:
        assert figures.with_interval(result.estimate.inverse(), " steps/s") in page
    assert page.index("torch-1.6") < page.index("torch-1.13") < page.index("torch-2.0")
    assert all((tmp_path / chart).exists() for chart in re.findall(r'src="(.*?)"', page))
    assert "://" not in page


def test_the_same_results_give_the_same_bytes(headlines, tmp_path):
    def written(folder):
        site.write(headlines, folder)
        return {path.name: path.read_bytes() for path in folder.rglob("*.*")}

    assert written(tmp_path / "a") == written(tmp_path / "b")


def test_names_from_result_files_stay_text(headlines, tmp_path):
    name = r"<script>$\oops$"
    site.write([replace(r, stack=name + r.stack, machine=name) for r in headlines], tmp_path)
    assert not any("<script>" in path.read_text() for path in tmp_path.rglob("*.*"))
    assert "&lt;script&gt;" in (tmp_path / "sac.html").read_text()


def test_only_the_newest_commit_is_shown_and_machines_stay_apart(headlines):
    old = headlines[0]
    new = replace(old, commit="newer", dates=(old.dates[0] + 1, 0))
    elsewhere = replace(old, machine="another")
    assert stored.newest([new, old, elsewhere]) == [new, elsewhere]
