"""A `ChainCRF`'s fields, which have two orders.

The caller sees them as the columns of Y, and a `field` is a position there. The core sees them along the chain, and
`t` is a position there.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from tuplet.errors import InputError

T = TypeVar("T")
PerField: TypeAlias = Sequence[T | None] | Mapping[Hashable, T | None] | None  # an entry for each field, or by name


@dataclass(frozen=True)
class Fields:
    names: list[Hashable]  # in the order of Y
    order: list[int]  # order[t] is the field at place t of the chain

    @classmethod
    def chained(cls, names: list[Hashable], order: Sequence[Hashable] | None) -> "Fields":
        """The fields, along a chain that `order` gives by name. By default it runs as the names do."""
        unchained = cls(names, list(range(len(names))))
        positions = [unchained.index(name) for name in (names if order is None else order)]
        if sorted(positions) != unchained.order:
            raise InputError(f"order is {order}, and must name each of {names} once.")
        return cls(names, positions)

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: Hashable) -> int:
        if name not in self.names:
            raise InputError(f"There is no field {name!r}. The fields are {self.names}.")
        return self.names.index(name)

    def in_chain_order(self, by_field: Sequence[T]) -> list[T]:
        return [by_field[field] for field in self.order]

    def in_field_order(self, along_chain: Sequence[T]) -> list[T]:
        return [along_chain[self.order.index(field)] for field in range(len(self))]

    def entries(self, setting_name: str, setting: PerField[T]) -> list[T | None]:
        """A setting's entry for each field, in the order of Y, with None where it has none."""
        if setting is None:
            return [None] * len(self)
        if isinstance(setting, Mapping):
            by_field = {self.index(name): entry for name, entry in setting.items()}
            return [by_field.get(field) for field in range(len(self))]
        if len(setting) != len(self):
            raise InputError(
                f"{setting_name} has {len(setting)} entries, and needs one for each of {len(self)} fields."
            )
        return list(setting)
