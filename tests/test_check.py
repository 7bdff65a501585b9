import json
import shutil
import socket

import pytest
from conftest import ROOT, loaderkit

from loaderkit.analysis import faults, stored
from loaderkit.report import site

MACHINE = "amd-epyc-25.1-2c-24g"
CASE = "npy.Dali.track_time_per_item('mmap', 'cold')"


@pytest.fixture
def folder(tmp_path):
    """A results/ with one of the stored files."""
    (tmp_path / "results" / MACHINE).mkdir(parents=True)
    names = ["machine.json", "ba024f22-dali-1.53.json", "ba024f22-dali-1.53.fingerprint"]
    for name in ["benchmarks.json", *(f"{MACHINE}/{name}" for name in names)]:
        shutil.copy(ROOT / "results" / name, tmp_path / "results" / name)
    return tmp_path / "results"


def edit(folder, pattern, change):
    (path,) = folder.glob(f"*/{pattern}")
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def found(folder):
    return "\n".join(faults.find(folder, stored.load(folder)))


def fingerprint(side):
    return next(iter(side["fingerprints"].values()))


@pytest.mark.parametrize(
    ("pattern", "change", "fault"),
    [
        ("*.fingerprint", lambda s: s.pop("cases"), "is damaged"),
        ("*.fingerprint", lambda s: fingerprint(s).pop("hardware"), "is damaged"),
        ("*.fingerprint", lambda s: s["cases"].pop(CASE), "has no fingerprint"),
        (
            "*.fingerprint",
            lambda s: s["cases"][CASE].update(samples=[sum(s["cases"][CASE]["samples"], [])]),  # noqa: RUF017
            "too few samples",
        ),
        (
            "*.fingerprint",
            lambda s: s["cases"][CASE]["measurements"][1]["blocks"][2].update(storage_share=0.2),
            "80% came from the page cache",
        ),
        ("*.fingerprint", lambda s: fingerprint(s)["hardware"].update(ram_gib=9), "other hardware"),
        ("*.fingerprint", lambda s: fingerprint(s).update(python="3.12.1"), "pins python 3.11"),
        ("*-dali*.json", lambda r: r["requirements"].update(numpy="1.26.3"), "pins numpy 1.26.3"),
        ("*-dali*.json", lambda r: r["params"].update(os="/home/someone/x"), "holds a path"),
        ("*-dali*.json", lambda r: r["params"].update(os="gpu7.example.org"), "holds an address"),
        ("machine.json", lambda m: m.update(machine=socket.gethostname()), "this host's name"),
        ("machine.json", lambda m: m.update(machine="node17"), "perhaps a host: 'node17'"),
    ],
)
def test_each_kind_of_fault_is_named(folder, pattern, change, fault):
    assert found(folder) == ""
    edit(folder, pattern, change)
    assert fault in found(folder)


def test_a_stale_or_missing_page_fails_the_check(folder):
    root = folder.parent
    site.write(stored.load(folder), root / "html")
    assert loaderkit("check", root).returncode == 0
    next(root.glob("html/charts/*.svg")).unlink()
    (root / "html" / "npy.html").write_text("old")
    done = loaderkit("check", root, "--json")
    (fault,) = json.loads(done.stdout)["faults"]
    assert (done.returncode, "stale: npy.html, charts/" in fault) == (1, True)
    assert loaderkit("check", root / "html").returncode == 2
