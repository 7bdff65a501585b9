import json
import os
import subprocess
import sys

from conftest import LOADERS, QUICK, ROOT


def test_a_wheel_works_outside_the_checkout_with_the_reference_numbers(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*pip, tmp_path / "site", ROOT], check=True)
    variables = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    program = (
        "from loaderkit import cli; from loaderkit.stacks import matrix; "
        "assert matrix.find_config().parent == matrix.SHIPPED; cli.main()"
    )

    def command(*words):
        words = [sys.executable, "-c", program, *words, "--json"]
        return json.loads(subprocess.check_output(words, cwd=tmp_path, env=variables))

    assert command("compare", "grpcio-1.54", "grpcio-1.51")["cases"]
    assert command("run", "overhead", *QUICK)["cases"][0]["reference"]["stack"] == "current"
    assert command("run", f"{LOADERS}:paced", *QUICK)["cases"][0]["rate"] > 0
    assert "torch-1.5" in [stack["name"] for stack in command("list")["stacks"]]
