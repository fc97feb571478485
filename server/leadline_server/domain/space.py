"""A search space: named parameters, some of which exist only under a condition."""

from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, RootModel, model_serializer, model_validator

from . import limits
from .errors import Invalid
from .fields import Label, Params, brief, spelling
from .parameters import ChoiceParameter, Parameter


class Space(RootModel[dict[Label, Parameter]]):
    model_config = ConfigDict(frozen=True)

    root: Annotated[dict[Label, Parameter], Field(min_length=1, max_length=limits.PARAMETERS)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        choices = sum(p.levels for p in self.root.values() if isinstance(p, ChoiceParameter))
        if choices > limits.CHOICES:
            raise ValueError(f"{choices} choices in all; keep to {limits.CHOICES}")
        for name, parameter in self.root.items():
            for parent, values in parameter.when.items():
                self._check_condition(f"{name}.when.{parent}", parent, values)
        try:
            self.parents_first  # noqa: B018
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise ValueError(f"the conditions form a cycle ({cycle}); remove a `when`") from None
        return self

    def _check_condition(self, field: str, parent: str, values: list[Any]) -> None:
        if parent not in self.root:
            raise ValueError(f"{field}: no such parameter; use one of {brief(list(self.root))}")
        if self.root[parent].levels is None:
            raise ValueError(f"{field}: a parent needs choices, integers or a step")
        try:
            for value in values:
                self.root[parent].checked(value)
        except ValueError as error:
            raise ValueError(f"{field}: {error}") from None

    @model_serializer
    def _written(self):  # type: ignore[no-untyped-def]  # a return type would replace the schema
        """The space as a user would write it: the type first, and no defaults."""
        return {
            name: {"type": parameter.type} | parameter.model_dump(exclude_defaults=True)
            for name, parameter in self.root.items()
        }

    @cached_property
    def parents_first(self) -> list[str]:
        graph = {name: self.root[name].when for name in self.root}
        return list(TopologicalSorter(graph).static_order())

    @cached_property
    def _conditions(self) -> dict[str, dict[str, set[str]]]:
        return {
            name: {
                parent: {spelling(self.root[parent].checked(value)) for value in values}
                for parent, values in parameter.when.items()
            }
            for name, parameter in self.root.items()
        }

    def is_active(self, name: str, params: Params) -> bool:
        return all(
            parent in params and spelling(params[parent]) in values
            for parent, values in self._conditions[name].items()
        )

    def checked(self, params: Params, field: str) -> Params:
        """A user's point, spelled as the space spells it. Raises Invalid if it lies outside."""
        for name in params.keys() - self.root.keys():
            known = brief(list(self.root))
            raise Invalid(f"{field}: {brief(name)} is not a parameter; the space has {known}")
        point: Params = {}
        for name in self.parents_first:
            parameter, active = self.root[name], self.is_active(name, point)
            if active != (name in params):
                inactive = f"exists only when {brief(parameter.when)}; leave it out"
                raise Invalid(f"{field}.{name}: {'missing; give a value' if active else inactive}")
            try:
                if active:
                    point[name] = parameter.checked(params[name])
            except ValueError as error:
                raise Invalid(f"{field}.{name}: {error}") from None
        return {name: point[name] for name in self.root if name in point}

    def differences(self, asked: "Space") -> list[str]:
        """How another space differs from this one, whatever the order of their parameters."""
        ours, theirs = self.model_dump(), asked.model_dump()
        return [
            f"space.{name} is {_shown(ours, name)} in the study, not {_shown(theirs, name)}"
            for name in ours | theirs
            if spelling(ours.get(name)) != spelling(theirs.get(name))
        ]


def _shown(space: dict[str, Any], name: str) -> str:
    return brief(space[name], 300) if name in space else "absent"
