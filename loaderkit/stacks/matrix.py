"""The stacks that asv.conf.json declares, one per `include` row."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.config import Config
from asv.util import UserError

from loaderkit.errors import LoaderkitError, Unknown
from loaderkit.workloads.datasets import cache_dir

CONFIG_NAME = "asv.conf.json"
#: A wheel's copy of the configuration, the constraints and results/.
SHIPPED = Path(__file__).parents[1] / "shipped"


@dataclass(frozen=True)
class Stack:
    name: str
    groups: tuple[str, ...]
    python: str
    pins: dict[str, str]
    #: The row's environment variables.
    variables: dict[str, str]
    #: Fixes the packages that `pins` leaves open.
    constraints: Path | None
    #: Where the virtualenv is, or will be.
    prefix: Path

    @property
    def benchmarks(self) -> list[str]:
        """The workloads or benchmark classes that the stack is for; empty means all."""
        return self.variables.get("LOADERKIT_BENCHMARKS", "").split()

    @property
    def overrides(self) -> list[str]:
        """Pinned packages whose version another package of the stack does not admit."""
        return self.variables.get("LOADERKIT_OVERRIDES", "").split()

    @property
    def interpreter(self) -> Path:
        return self.prefix / "bin" / "python"


def find_config() -> Path:
    """The configuration of the checkout that we are in or were installed from, or the wheel's."""
    folders = [Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2]]
    checkouts = (folder for folder in folders if (folder / "loaderkit").is_dir())
    return next((c for c in checkouts if (c / CONFIG_NAME).is_file()), SHIPPED) / CONFIG_NAME


def results_dir() -> Path:
    return find_config().with_name("results")


def load_stacks(config_path: Path) -> list[Stack]:
    try:
        config = Config.load(str(config_path))
        stacks = [_parse_row(row, config, config_path.absolute().parent) for row in config.include]
    except KeyError as error:
        raise LoaderkitError(f"{config_path}: an include row has no {error}") from None
    except (UserError, ValueError, re.error) as error:
        raise LoaderkitError(f"{config_path}: {error}") from None

    names = Counter([*(s.name for s in stacks), *{g for s in stacks for g in s.groups}])
    for name, count in names.items():
        if count > 1:
            raise LoaderkitError(f"{config_path}: {name!r} names more than one stack or group")
    return stacks


def selectors(stacks: list[Stack]) -> list[str]:
    """Every name that `-E` accepts: the stacks, then the groups."""
    return [s.name for s in stacks] + sorted({group for s in stacks for group in s.groups})


def select(stacks: list[Stack], selector: str) -> list[Stack]:
    selected = [stack for stack in stacks if selector in (stack.name, *stack.groups)]
    if not selected:
        raise Unknown("stack or group", selector, selectors(stacks))
    return selected


def _parse_row(row: dict[str, Any], config: Config, root: Path) -> Stack:
    pattern = row["environment_type"]
    name, *groups = pattern.split("|")
    for selector in (name, *groups):
        if not re.fullmatch(r"\w[\w.-]*", selector):
            raise ValueError(f"{selector!r}: use letters, digits, dots and hyphens in names")
        # asv reads the field as a regular expression, and takes the first alternative that fits.
        if re.findall(pattern, selector)[0] != selector:
            raise ValueError(f"in {pattern!r}, put {selector!r} before the name it starts with")
    variables = {**row.get("env", {}), **row.get("env_nobuild", {})}
    constraints = variables.get("LOADERKIT_CONSTRAINTS")
    folder = root / config.benchmark_dir / "constraints"
    environments = cache_dir() / "stacks" if root == SHIPPED else root / config.env_dir
    return Stack(
        name=name,
        groups=tuple(groups),
        python=row["python"],
        pins={package: pin for package, pin in row.get("req", {}).items() if pin is not None},
        variables=variables,
        constraints=folder / f"{constraints}.txt" if constraints else None,
        prefix=environments / name / "venv",
    )
