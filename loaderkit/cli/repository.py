"""The commands about the suite itself."""

from pathlib import Path
from typing import Annotated

import typer

from loaderkit.analysis import faults, stored
from loaderkit.cli.common import AsJson, console, print_json
from loaderkit.errors import LoaderkitError
from loaderkit.report import catalogue
from loaderkit.stacks import matrix


def list_(as_json: AsJson = False) -> None:
    """Show the workloads, their parameters, and the stacks."""
    listing = catalogue.describe(matrix.load_stacks(matrix.find_config()))
    if as_json:
        print_json(listing)
    else:
        catalogue.show(listing, console())


def check(
    folder: Annotated[
        Path | None, typer.Argument(help="Holds results/ and html/; by default this checkout.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check that results/ is whole and fit to publish, and that html/ shows it."""
    from loaderkit.report import site  # matplotlib is slow to import

    here = Path.cwd() if Path("results").is_dir() else matrix.find_config().parent
    root = folder or here
    if root == matrix.SHIPPED or not (root / "results").is_dir():
        raise LoaderkitError("there is no results/ here; run this in a clone of the repository")
    results = stored.load(root / "results")
    found = faults.find(root / "results", results)
    # Faulty results have no right pages to compare with.
    if not found and (stale := site.stale_files(results, root / "html")):
        more = f" and {len(stale) - 3} more" if len(stale) > 3 else ""
        found.append(f"html/ is stale: {', '.join(stale[:3])}{more}; run `asv publish`")
    if as_json:
        print_json({"results": len(results), "faults": found})
    else:
        print("\n".join(found) or f"{len(results):,} results are whole, and html/ shows them")
    raise typer.Exit(1 if found else 0)
