"""What `loaderkit list` shows."""

from dataclasses import fields
from typing import Any

from rich.console import Console

from loaderkit.report.terminal import table
from loaderkit.stacks import build
from loaderkit.stacks.matrix import Stack
from loaderkit.workloads import WORKLOADS
from loaderkit.workloads.parameters import kind_of, spell


def describe(stacks: list[Stack]) -> dict[str, Any]:
    return {
        "workloads": [
            {
                "name": name,
                "question": workload.__doc__,
                "unit": workload.unit,
                "parameters": [
                    {
                        "name": field.name,
                        "default": field.default,
                        "choices": kind_of(field).choices(),
                        "help": kind_of(field).help,
                    }
                    for field in fields(workload)
                ],
            }
            for name, workload in WORKLOADS.items()
        ],
        "stacks": [
            {
                "name": stack.name,
                "groups": stack.groups,
                "python": stack.python,
                "pins": stack.pins,
                "benchmarks": stack.benchmarks,
                "built": build.is_built(stack),
            }
            for stack in stacks
        ],
    }


def show(listing: dict[str, Any], console: Console) -> None:
    for workload in listing["workloads"]:
        console.print(f"{workload['name']}: {workload['question']}", style="bold")
        rows = [
            [each["name"], spell(each["default"]), ", ".join(each["choices"]), each["help"]]
            for each in workload["parameters"]
        ]
        console.print(table(["parameter", "default", "values", ""], rows), "")
    rows = [
        [
            stack["name"],
            ", ".join(group for group in stack["groups"] if group != "all"),
            "yes" if stack["built"] else "no",
            ", ".join(dict.fromkeys(name.partition(".")[0] for name in stack["benchmarks"])),
            ", ".join(map(" ".join, {"python": stack["python"], **stack["pins"]}.items())),
        ]
        for stack in listing["stacks"]
    ]
    if rows:
        console.print(table(["stack", "groups", "built", "workloads", "pins"], rows))
