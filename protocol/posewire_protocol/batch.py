"""Dataclasses of arrays that hold one row for each of several people, or for each of several frames."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from posewire_protocol.arrays import Array

Rows = Array | slice | list[int] | int  # one int gives a row's fields without their first axis


class Batch:
    """The base of a dataclass whose fields are arrays, or other batches, that share their first axis.

    It is indexed as one array would be. A single person is a batch of one, so each function is written once.
    """

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(*[field[rows] for field in vars(self).values()])

    def __setitem__(self, rows: Rows, source: Self) -> None:
        """A `source` of one row is given to all of `rows`."""
        for field, values in zip(vars(self).values(), vars(source).values(), strict=True):
            field[rows] = values

    def split(self) -> list[Self]:
        """A batch of one for each row. They share this one's memory."""
        columns = [field.split() if isinstance(field, Batch) else field[:, None] for field in vars(self).values()]
        return list(map(type(self), *columns))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """One batch of all the parts' rows. A single part is returned itself."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*[vars(part).values() for part in parts], strict=True)
        return cls(*map(_concatenate_column, columns))


def _concatenate_column(column: Sequence[Any]) -> Batch | Array:
    first = column[0]
    return first.concatenate(column) if isinstance(first, Batch) else np.concatenate(column)
