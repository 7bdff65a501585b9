"""The kinds of value that a workload's parameter takes."""

from __future__ import annotations

import os
import re
from dataclasses import Field, dataclass, field
from typing import Any

from loaderkit.errors import LoaderkitError, Unknown


@dataclass(frozen=True)
class Kind:
    help: str
    words: tuple[str | bool, ...] = ()
    #: The least and the greatest whole number allowed.
    numbers: tuple[int, int] | None = None
    #: FOLDER, NAME, SIZE, VARIABLES or HOST:PORT, where text is allowed.
    text: str | None = None

    def choices(self) -> list[str]:
        numbers = ["{} to {}".format(*self.numbers)] if self.numbers else []
        return [*numbers, *map(spell, self.words), *filter(None, [self.text])]

    def parse(self, name: str, value: object) -> Any:
        text = str(value)
        for word in self.words:
            if text.strip().lower() == spell(word):
                return word
        if self.numbers and re.fullmatch(r"\s*-?\d{1,18}\s*", text):
            if not self.numbers[0] <= int(text) <= self.numbers[1]:
                raise LoaderkitError(f"{name}={text} is out of range: use {self.choices()[0]}")
            return int(text)
        if self.text == "FOLDER" and text:
            return os.path.abspath(os.path.expanduser(text))
        if self.text in ("NAME", "SIZE") and text:
            return text
        if self.text == "VARIABLES" and re.fullmatch(r"([A-Za-z_]\w*=\S*( +|$))+", text):
            return text
        address = re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})", text)
        if self.text == "HOST:PORT" and address and 0 < int(address.group(2)) < 2**16:
            return text
        raise Unknown(name, value, self.choices())


def parameter(
    default: object,
    help: str,
    words: tuple[str | bool, ...] = (),
    numbers: tuple[int, int] | None = None,
    text: str | None = None,
) -> Any:
    words = (True, False) if isinstance(default, bool) else words
    return field(default=default, metadata={"kind": Kind(help, words, numbers, text)})


def kind_of(parameter: Field[Any]) -> Kind:
    kind: Kind = parameter.metadata["kind"]
    return kind


def spell(value: object) -> str:
    """As it is typed on the command line."""
    return str(value).lower() if isinstance(value, bool) else str(value)
