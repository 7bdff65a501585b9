"""Delta debugging: the smallest set of changes that still carries an effect."""

from collections.abc import Callable, Iterable

Names = frozenset[str]


def smallest(
    suspects: list[str], carries: Callable[[Names], bool], close: Callable[[Iterable[str]], Names]
) -> Names:
    """All the suspects together must carry it. `close` adds those that cannot be left behind."""

    def narrow(names: list[str], given: list[str]) -> list[str]:
        if len(names) == 1:
            return names
        left, right = names[: len(names) // 2], names[len(names) // 2 :]
        for half in (left, right):
            if carries(close(given + half)):
                return narrow(half, given)
        needed = narrow(left, given + right)  # it takes some of each half
        return needed + narrow(right, given + needed)

    found = narrow(suspects, [])
    # One that only came along may carry it alone.
    companions = sorted(close(found) - set(found))
    for rest in [companions, *([name] for name in companions)]:
        if rest and close(rest) < close(found) and carries(close(rest)):
            return smallest(rest, carries, close)
    return close(found)
