"""Cuts a stream of any length into lists that bound the memory used."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def batched(items: Iterable[_Item], size_of: Callable[[_Item], int], size: int, count: int) -> Iterator[list[_Item]]:
    """Each list ends with the item that brings it to this total `size`, or to this `count`."""
    batch: list[_Item] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if total >= size or len(batch) >= count:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
