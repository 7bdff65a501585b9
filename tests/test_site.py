"""The pages, built from the results that are stored in the repository."""

import csv
import functools
import html
import json
import os
import random
import re
import shutil
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import ROOT
from playwright.sync_api import sync_playwright

from loaderkit.analysis import neighbours, stats, stored
from loaderkit.report import figures, site
from loaderkit.report.site.questions import QUESTIONS
from loaderkit.report.site.shelf import Shelf, against

PAGES = sorted(path.name for path in (ROOT / "html").glob("*.html"))


@pytest.fixture
def headlines(results):
    return [r for r in results if r.benchmark == "sac.Headline.track_time_per_item"]


def scaled(result, factor):
    samples = [[factor * sample for sample in each] for each in result.samples]
    return replace(result, samples=samples, estimate=stats.estimate(samples))


def test_every_question_has_a_card_with_its_answer_rate_and_hardware(results):
    page, shelf = html.unescape((ROOT / "html" / "index.html").read_text()), Shelf(results)
    for name, question in QUESTIONS.items():
        answer, headline = question.find(shelf).answer, shelf.get(f"{name}.Headline")
        (card,) = (part for part in page.split("<section") if question.text in part)
        assert answer
        assert " ".join(answer) in re.sub("<.*?>", "", card)
        assert figures.with_interval(headline.estimate.inverse(), f" {headline.unit}/s") in card
        assert "cores" in card


def test_verdicts_follow_the_results(results):
    def answer(changed):
        return " ".join(QUESTIONS["reverb"].find(Shelf(changed)).answer)

    assert "grpcio shows no effect" in answer(results)
    assert "grpcio matters" in answer(
        [scaled(r, 9) if r.stack == "grpcio-1.51" else r for r in results]
    )


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        (stats.Estimate(2, 1.5, 2.5), "Reproduced"),
        (stats.Estimate(1.5, 0.9, 2.5), "Consistent with it, and with no difference"),
        (stats.Estimate(4, 3, 5), "The direction is reproduced"),
        (stats.Estimate(1, 0.9, 1.1), "Not reproduced"),
        (None, "Not measured"),
    ],
)
def test_a_report_counts_as_reproduced_only_by_a_clear_result(ours, verdict):
    assert against(2, ours).startswith(verdict)


def test_releases_are_in_version_order(results):
    releases = list(Shelf(results).releases("sac.Mkl", "torch"))
    assert (
        releases.index("1.6")
        < releases.index("1.13")
        < releases.index("2.4")
        < releases.index("2.13")
    )


def test_a_step_between_releases_or_commits_is_found_with_what_else_differed(results, tmp_path):
    old = next(
        r for r in results if (r.stack, r.benchmark) == ("torch-1.8", "sac.Headline" + stored.RATE)
    )
    later = replace(scaled(old, 5), commit="0123abcd", dates=(old.dates[0] + 10**9, old.dates[1]))
    (step,), examined = neighbours.steps([old, later], 0.03)
    assert (examined, step.verdict, step.ratio.value) == (1, "slower", pytest.approx(5))
    assert neighbours.steps([old, replace(later, machine="another")], 0.03) == ([], 0)
    page = (ROOT / "html" / "changes.html").read_text()
    assert "torch-1.13 → torch-2.0" in page
    assert "the loaded mkl 2020" in page


def test_the_same_results_give_the_same_bytes_in_any_order(headlines, tmp_path):
    site.write(headlines, tmp_path)
    assert site.stale_files(headlines[::-1], tmp_path) == []
    assert "results.csv" in site.stale_files(headlines[1:], tmp_path)


def test_names_from_result_files_stay_text(headlines, tmp_path):
    name = r"=1+<script>$\oops$/../"
    renamed = [
        replace(r, stack=name + r.stack, machine=name, commit=name + r.commit) for r in headlines
    ]
    site.write(renamed, tmp_path / "html")
    assert [path.name for path in tmp_path.iterdir()] == ["html"]
    pages = [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.svg")]
    assert not any("<script>" in path.read_text() for path in pages)
    assert "&lt;script&gt;" in (tmp_path / "html" / "sac.html").read_text()
    rows = list(csv.DictReader((tmp_path / "html" / "results.csv").read_text().splitlines()))
    assert {row["machine"] for row in rows} == {"'" + name}


def test_machines_get_their_own_sections_and_no_results_still_make_a_site(headlines, tmp_path):
    site.write([*headlines, replace(headlines[0], machine="another")], tmp_path / "two")
    assert len(list(tmp_path.glob("two/charts/sac-history*.svg"))) == 2
    site.write([], tmp_path / "none")
    assert "make bench" in (tmp_path / "none" / "index.html").read_text()


@pytest.mark.parametrize("seed", range(6))
def test_any_part_of_the_results_makes_a_site(results, tmp_path, monkeypatch, seed):
    if seed:  # drawing is slow, so only the first part is drawn
        monkeypatch.setattr(site.drawing, "svg", lambda panel: "")
    chance = random.Random(seed)
    part = chance.sample(results, len(results) * (seed + 1) // 7)
    bare = {"samples": [], "measurements": [], "params": {}}  # as without a side file
    site.write([replace(r, **bare) if chance.random() < 0.1 else r for r in part], tmp_path)
    assert len(json.loads((tmp_path / "results.json").read_text())) == len(part)


def test_the_exports_hold_every_result(results):
    records = json.loads((ROOT / "html" / "results.json").read_text())
    rows = list(csv.DictReader((ROOT / "html" / "results.csv").read_text().splitlines()))
    assert len(records) == len(rows) == len(results)
    assert [record["value"] for record in records] == [
        float(r["value"]) if r["value"] else None for r in rows
    ]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = (
            os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        )
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """html/ as it is committed, under a sub-path: its address as a file, and on a server."""
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(ROOT / "html", folder / "sub" / "path", ignore=lambda *_: [site.EXPLORER])
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder / "sub" / "path", f"http://127.0.0.1:{server.server_port}/sub/path/"
        server.shutdown()


@pytest.mark.parametrize(
    ("served", "width", "scheme"), [(False, 390, "dark"), (True, 1200, "light")]
)
def test_every_page_works_in_chromium(browser, clone, served, width, scheme):
    folder, address = clone
    base = address if served else folder.as_uri() + "/"
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    problems, linked = [], set()
    page.on("console", lambda message: problems.append(message.text))
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.route(lambda url: not url.startswith(base), lambda route: route.abort())
    for name in PAGES:
        page.goto(base + name)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), name
        assert page.locator("script").count() == 0
        linked.update(page.evaluate("[...document.links].map(link => link.href)"))
    assert problems == []
    own = {link.removeprefix(base) for link in linked if not link.startswith("https://github.com/")}
    assert own == {*PAGES, "results.csv", "results.json"}
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", background)[0]) < 50) == (scheme == "dark")
