"""The one module that knows asv's extension points. docs/architecture.md explains each hook."""

import atexit
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from asv import commands, environment, util
from asv.config import Config
from asv.console import log
from asv.machine import Machine, MachineCollection
from asv.publishing import OutputPublisher
from asv.results import get_filename
from asv.runner import BENCHMARK_RUN_SCRIPT

from loaderkit.analysis import records, safekeeping, stored
from loaderkit.errors import LoaderkitError
from loaderkit.measure import hardware, locks, tracking
from loaderkit.stacks import build, matrix

MEASURING_COMMANDS = ("Run", "Continuous", "Find", "Profile", "Setup")


def setup() -> None:
    """Called by asv before every command."""
    # asv hands a plugin neither its arguments nor its configuration.
    args = commands.make_argparser()[0].parse_args()
    command = args.func.__self__.__name__
    config_path = Path(Path(args.config or matrix.CONFIG_NAME).name)  # asv is in its folder now
    try:
        stacks = matrix.load_stacks(config_path)
        config = Config.load(str(config_path))
        _register_stacks(stacks)
        selected = _selected_stacks(stacks, args, config) if command in MEASURING_COMMANDS else []
        if command in MEASURING_COMMANDS:
            locks.hold_machine(_say)
        if command != "Preview":  # it runs until stopped, and reads html/ alone
            _guard_results(config, args, writes=command not in ("Show", "Compare"))
        if command in MEASURING_COMMANDS:
            _register_machine(args)
        if command == "Setup":  # asv's own exits 1 however it went
            sys.exit(int(False in [_build(stack) for stack in selected]))
    except (LoaderkitError, OSError) as error:
        raise util.UserError(str(error)) from None


class StackEnvironment(environment.Environment):
    """One row of the matrix. asv picks a subclass by `tool_name`: a stack's or a group's name."""

    matches_python_fallback = False
    stacks: list[matrix.Stack]

    def __init__(
        self, conf: Config, python: str, pins: dict[str, str], tagged: dict[tuple[str, str], str]
    ) -> None:
        row = (python, pins, {name: value for (_, name), value in tagged.items()})
        matches = [s for s in self.stacks if (s.python, s.pins, s.variables) == row]
        if len(matches) != 1:
            raise util.UserError(f"-E {self.tool_name} needs distinct include rows, and no matrix")
        self.stack = matches[0]
        self._results_dir = Path(conf.results_dir).absolute()
        self._built: bool | None = None
        self._notices_shown: set[str] = set()
        super().__init__(conf, python, pins, tagged)

    @property
    def name(self) -> str:
        return self.stack.name

    dir_name = name

    @property
    def installed_commit_hash(self) -> Any:
        self.create()
        return super().installed_commit_hash if self._built else None

    def create(self) -> None:
        if self._built is None:
            self._built = _build(self.stack)
            if self._built:
                # The package is pure Python: checking a commit out is all its installation.
                link = build.site_packages(self.stack) / "loaderkit.pth"
                link.write_text(os.path.relpath(self._build_root, link.parent) + "\n")

    def install_project(self, conf: Config, repo: Any, commit_hash: str) -> None:
        self.create()
        if not self._built:
            # asv will store every benchmark as failed, over any good results of this commit.
            name = get_filename(Machine.get_unique_machine_name(), commit_hash, self.name)
            safekeeping.keep(self._results_dir / name)
            raise util.ProcessError(["build", self.name], 1, "", "")
        super().install_project(conf, repo, commit_hash)

    def find_executable(self, executable: str) -> Any:
        return util.which(executable, [str(self.stack.interpreter.parent)])

    def run(self, args: list[str], **options: Any) -> Any:
        runs_benchmark = args[:2] == [BENCHMARK_RUN_SCRIPT, "run"]
        if runs_benchmark and not tracking.is_for(self.stack.benchmarks, args[3]):
            # The benchmark would skip itself; this saves starting hundreds of processes to ask.
            Path(args[-1]).write_text("NaN")
            return "", "", 0
        output = self.run_executable("python", args, **options)
        if runs_benchmark:  # asv itself hides why a case was skipped, or failed
            _, found, notice = output[0].partition(tracking.NOTICE)
            if found and notice not in self._notices_shown:
                self._notices_shown.add(notice)
                log.warning(notice.rstrip())
        return output


class Site(OutputPublisher):
    """Moves asv's explorer into a folder of its own, and writes our pages in its place."""

    name = "loaderkit"
    button_label = description = "loaderkit's front page"

    @classmethod
    def publish(cls, conf: Config, *_: object) -> None:
        from loaderkit.report import site, terminal  # matplotlib is slow to import

        html_dir = Path(conf.html_dir)
        explorer_files = list(html_dir.iterdir())
        explorer = html_dir / site.EXPLORER
        explorer.mkdir()
        for path in explorer_files:
            path.rename(explorer / path.name)
        conf.html_dir = str(explorer)  # asv has yet to write the explorer's index
        results = stored.load(Path(conf.results_dir))
        site.write(results, html_dir)
        log.info(terminal.headlines(results))
        log.info(f"Open {html_dir / 'index.html'}")


def _say(message: str) -> None:
    with log.set_level(0):  # asv silences the log while it creates environments
        log.info(message)
        log.flush()


def _build(stack: matrix.Stack) -> bool:
    try:
        build.ensure_built(stack, _say)
    except LoaderkitError as error:
        log.error(str(error))
        return False
    except KeyboardInterrupt:
        raise util.UserError("Interrupted.") from None
    return True


def _register_stacks(stacks: list[matrix.Stack]) -> None:
    for selector in matrix.selectors(stacks):
        name = "stack " + selector.replace(".", "_")
        attributes = {"tool_name": selector, "stacks": matrix.select(stacks, selector)}
        # A module global, so that `asv run --parallel` can pickle it.
        globals()[name] = type(name, (StackEnvironment,), attributes)


def _selected_stacks(
    stacks: list[matrix.Stack], args: Namespace, config: Config
) -> list[matrix.Stack]:
    # asv's own types, such as virtualenv:3.8, would run without pins; `existing` claims none.
    specs = args.env_spec or [config.environment_type]
    names = [spec for spec in specs if spec.partition(":")[0] != "existing" and spec != ":same"]
    if names != specs and getattr(args, "set_commit_hash", None):
        raise LoaderkitError("only a stack's results are stored: `existing` is named by its path")
    return [stack for name in names for stack in matrix.select(stacks, name)]


def _register_machine(args: Namespace) -> None:
    facts = hardware.describe()
    name = getattr(args, "machine", None) or hardware.machine_name(facts)
    Machine.hardcoded_machine_name = name
    try:
        MachineCollection.load(name)
    except util.UserError:
        details = {
            "machine": name,
            "os": "Linux",
            "arch": facts["arch"],
            "cpu": facts["cpu"],
            "num_cpu": f"{facts['usable_cores']:g}",
            "ram": f"{facts['ram_gib']}GB",
        }
        MachineCollection.save(name, details)


def _guard_results(config: Config, args: Namespace, writes: bool) -> None:
    results_dir = Path(config.results_dir).resolve()
    lock = Path(".asv", "results.lock")
    if writes:
        locks.hold(lock, _say)
    elif not locks.try_hold(lock):
        return  # a run is under way, and has done the repairs

    machine_file = Path(MachineCollection.get_machine_file_path()).resolve()
    for path in safekeeping.settle(results_dir, [machine_file]):
        log.warning(f"Restored {os.path.relpath(path)}: a run was killed while rewriting it")
    for path in stored.damaged_files(results_dir):
        safekeeping.set_aside(path)
    for path in safekeeping.set_aside_files(results_dir):
        log.warning(f"Damaged, and left out: {os.path.relpath(path)}; repair or delete it")
    if not writes:
        return

    notes = Path(".asv", "notes").absolute()
    os.environ[tracking.NOTES_VARIABLE] = str(notes)
    recorder = records.Recorder(notes, append=getattr(args, "append_samples", False))

    def before_open(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and details[1] == "w" and str(details[0]).endswith(".json"):
            path = Path(details[0]).resolve()
            if results_dir in path.parents or path == machine_file:
                recorder.store_beside(path)
                safekeeping.before_write(path)

    # asv has no hook around its writes; Python reports each open() before it truncates.
    sys.addaudithook(before_open)
    atexit.register(safekeeping.settle, results_dir, [machine_file])
