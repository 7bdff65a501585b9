import contextlib
import json
import subprocess
import sys

import pytest
from conftest import ROOT, loaderkit
from hypothesis import given
from hypothesis import strategies as st

from loaderkit.analysis.differences import differences
from loaderkit.analysis.listings import parse
from loaderkit.errors import LoaderkitError
from loaderkit.experiments.inventory import inventory

CONDA = """$ conda list
# Name      Version   Build             Channel
attrs       21.4.0    pypi_0            pypi
blas        1.0       mkl
numpy       1.21.6    py38h1d589f8_0    conda-forge
pytorch     1.11.0    cpu_py38h39c826d_1  https://example.org/t/secret/private
"""
FORMS = {
    "freeze": ("", "{}=={}"),
    "pip list": ("Package Version\n------- -------\n", "{}   {}"),
    "conda list": ("# Name  Version  Build  Channel\n", "{}  {}  h0a1b2c3_0  conda-forge"),
    "micromamba": ("  Name  Version  Build  Channel\n────────\n", "  {}  {}  h0a1b2c3_0  main"),
    "export": ("name: x\nchannels:\n  - defaults\ndependencies:\n", "  - {}={}=h0a1b2c3_0"),
    "no builds": ("channels:\n  - defaults\ndependencies:\n", "  - {}={}"),
    "pip section": ("dependencies:\n  - pip:\n", "      - {}=={}"),
    "--export": ("# platform: linux-64\n", "{}={}=h0a1b2c3_0"),
    "--explicit": ("@EXPLICIT\n", "https://example.org/linux-64/{}-{}-h0a1b2c3_0.conda#00ff"),
    "collect_env": ("Is CUDA available: False\n", "[pip3] {}=={}"),
}
environments = st.dictionaries(
    st.sampled_from(["numpy", "dm-reverb", "h5py", "nvidia-cuda-nvrtc-cu12", "3to2"]),
    st.sampled_from(["1", "0.11.0", "2.0.1+cu118", "2.8.post1", "4.0rc2", "2024.10.19"]),
    min_size=1,
)


def changes(a, b):
    return {each.name: each.change for each in differences(parse(a), parse(b))}


@pytest.mark.parametrize("form", FORMS)
@given(environments, st.sampled_from(["", "> ", "    "]), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_every_form_gives_back_its_packages_however_it_is_pasted(form, packages, quote, end):
    header, row = FORMS[form]
    lines = ["Here is mine:", "```", *header.splitlines()]
    lines += [*(row.format(*package) for package in packages.items()), "```", "Ubuntu 22.04"]
    listing = parse(end.join(quote + line for line in lines))
    assert {name: package.version for name, package in listing.packages.items()} == packages


@given(st.text())
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(LoaderkitError):
        assert parse(text).packages


@pytest.mark.parametrize("text", ["", "It got slow.\nUbuntu 22.04\nPython 3.9", "{}", "[1]", "a=1"])
def test_a_file_that_is_no_listing_is_refused(text):
    with pytest.raises(LoaderkitError, match="not the output of"):
        parse(text)


def test_two_environments_in_one_file_are_refused():
    with pytest.raises(LoaderkitError, match=r"numpy as both 1\.0 and 2\.0"):
        parse("Slow:\nnumpy==1.0\nFast:\nnumpy==2.0")


def test_conda_against_pip():
    freeze = "Attrs==21.4\nnumpy==1.21.6\ntorch==1.11.0+cu113\nzipp==3.0\n"
    torch, blas, zipp = differences(parse(CONDA), parse(freeze))
    assert (torch.name, torch.change, torch.b) == ("torch", "version", "1.11.0+cu113")
    assert (blas.change, "native package" in blas.note) == ("removed", True)
    assert (zipp.change, zipp.note) == ("added", None)
    from_pip = CONDA.replace("py38h1d589f8_0    conda-forge", "pypi_0  pypi")
    assert changes(CONDA, from_pip) == {"numpy": "source"}


def test_what_a_listing_does_not_say_is_unknown():
    built = "numpy @ file:///home/me/work\ntorch @ https://example.org/torch-2.0.1%2Bcpu-cp39.whl"
    assert changes(built, "numpy==1.0\ntorch==2.0.1+cpu") == {"numpy": "unknown"}
    assert changes(built, built) == {"numpy": "unknown"}
    assert changes("numpy==1.0\nzipp==3.0", "[pip3] numpy==1.0") == {"zipp": "unknown"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_reads_saved_files_and_repeats_no_address(tmp_path, encoding):
    (tmp_path / "a").write_text(CONDA, encoding)
    (tmp_path / "b").write_text("-e git+https://me:secret@example.org/x.git#egg=agent\n", encoding)
    out = loaderkit("envdiff", tmp_path / "a", tmp_path / "b", "--json").stdout
    names = [each["name"] for each in json.loads(out)["packages"]]
    assert names == ["numpy", "torch", "blas", "agent", "attrs"]
    assert "secret" not in out


def test_a_live_environment_equals_its_own_pip_list():
    command = [sys.executable, "-m", "pip", "list", "--disable-pip-version-check"]
    listed = parse(subprocess.run(command, capture_output=True, text=True).stdout)
    assert differences(inventory(sys.prefix, print), listed) == []


def test_the_grpcio_stacks_differ_in_grpcio_alone():
    sides = [next(ROOT.glob(f"results/*/*-grpcio-{v}.fingerprint")) for v in ("1.51", "1.54")]
    (only,) = differences(*(inventory(str(side), print) for side in sides))
    assert (only.name, only.a, only.b) == ("grpcio", "1.51.1", "1.54.2")
