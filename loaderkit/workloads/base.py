"""What every workload declares."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Callable, ClassVar, Iterator, Tuple

from loaderkit.workloads.parameters import kind_of

#: Items, bytes, and what the consumer gets. A plain tuple is the cheapest to make and unpack.
Batch = Tuple[int, int, Any]


@dataclass(frozen=True)
class Source:
    """A workload that is set up and ready to be timed."""

    #: Starts one epoch, or the endless stream of a workload without files.
    batches: Callable[[], Iterator[Batch]]
    #: Asked after the timing, and kept with the result. `warning` is also shown to the user.
    facts: Callable[[], dict[str, Any]] = dict
    #: To split the time: by phase, the (object, method name) pairs that belong to it.
    phases: dict[str, list[tuple[Any, str]]] = field(default_factory=dict)
    #: What a real consumer does with each batch.
    step: Callable[[Any], object] | None = None
    #: Drops whatever was read ahead, so that the files can be evicted.
    forget: Callable[[], object] = lambda: None
    #: Start-up that has to be done again before each epoch.
    renew: Callable[[], object] = lambda: None
    #: Whether `batches` may end although there are no files, and is then started again.
    repeats: bool = False
    #: Whether starting it again runs start-up that no real epoch would pay for.
    one_shot: bool = False


@dataclass(frozen=True)
class Share:
    """Which of a job's ranks this is."""

    rank: int = 0
    ranks: int = 1
    #: How many of them share this machine's memory.
    neighbours: int = 1


@dataclass(frozen=True)
class Files:
    """Data that is read once an epoch."""

    paths: list[Path]
    epochs: int
    #: cold, warm or natural; or bypassed, for a warm case whose reader passes the cache by.
    cache: str


@dataclass(frozen=True)
class Workload:
    """Its fields are its parameters. It never reads a clock and never prints."""

    name: ClassVar[str]
    #: What an item is, in the plural.
    unit: ClassVar[str]
    #: How long a stream is timed, unless the user says otherwise.
    seconds: ClassVar[float] = 1.6
    #: Whether ranks can divide the work.
    divisible: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for parameter in fields(self):
            value = kind_of(parameter).parse(parameter.name, getattr(self, parameter.name))
            object.__setattr__(self, parameter.name, value)
        self.check()

    def params(self) -> dict[str, Any]:
        return asdict(self)

    def check(self) -> None:
        """Refuse parameters that do not go together."""

    def requires(self) -> list[str]:
        """Modules that must be installed; `a|b` means either."""
        return []

    def variables(self) -> dict[str, str | None]:
        """The worker's environment variables; None removes one."""
        return {}

    def stride(self) -> int:
        """Batches come unevenly within this many, so a timed block holds a multiple of it."""
        return 1

    def setting(self) -> str | None:
        """How to get this case in one's own program, where the parameters do not say."""
        return None

    def prepare(self, share: Share) -> Files | None:
        """Generate or check the data, before any worker starts."""
        return None

    def setup(self, share: Share) -> Source:
        """Import the framework and build everything, in the worker."""
        raise NotImplementedError
