"""What the pipeline builders are told about one system in a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from kedro.pipeline import Node

from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.registry import SYSTEMS


@dataclass(frozen=True)
class Plan:
    """A system under the run's parameters, or a variant of it under a name of its own."""

    parameters: Parameters
    system: str
    variant: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """The dotted parameters that a variant sets."""
    borrows: "Plan | None" = None
    """Whose partitions a variant takes."""

    @property
    def name(self) -> str:
        """The namespace of its nodes and datasets."""
        return f"{self.system}_{self.variant}" if self.variant else self.system

    @property
    def changes_only_back_end(self) -> bool:
        return all(key.startswith(("ensemble.", "detectors.")) for key in self.changes)

    @property
    def front_end(self) -> str:
        """The namespace of its front end, which other systems may share."""
        shared = self.recipe.front_end_name
        return shared if self.changes_only_back_end else f"{self.name}_front_end"

    @property
    def vectors(self) -> "Plan":
        """The plan whose vectors it uses."""
        return Plan(self.parameters, self.system) if self.changes_only_back_end else self

    @cached_property
    def recipe(self) -> Recipe:
        parameters = self.parameters.changed(self.changes) if self.changes else self.parameters
        return SYSTEMS[self.system](parameters)

    @property
    def output_codes(self) -> OutputCodes | None:
        return output_codes(self.recipe)

    @property
    def partitions(self) -> str | None:
        """The other system or the file that its partitions come from."""
        source = self.output_codes.ensemble.partitions if self.output_codes else None
        return None if source == self.system else source

    @property
    def partition_source(self) -> "Plan | None":
        """The other system that its partitions come from."""
        if self.partitions and self.partitions in SYSTEMS:
            return Plan(self.parameters, self.partitions)
        return self.borrows

    def make_recipe(self, parameters: dict[str, Any]) -> Recipe:
        """A fresh recipe, from the parameters in the catalog."""
        return SYSTEMS[self.system](Parameters.model_validate(parameters).changed(self.changes))

    def make_front_end(self, parameters: dict[str, Any]) -> FrontEnd:
        return self.make_recipe(parameters).make_front_end()


def output_codes(recipe: Recipe) -> OutputCodes | None:
    return next((each for each in recipe.scorers.values() if isinstance(each, OutputCodes)), None)


def step(
    namespace: str,
    function: Callable[..., Any],
    inputs: list[str],
    outputs: str | list[str],
    name: str | None = None,
) -> Node:
    """A node named for its function. A dataset name that starts with a dot is in the namespace."""

    def qualified(dataset: str) -> str:
        return namespace + dataset if dataset.startswith(".") else dataset

    if isinstance(function, partial):
        function.__name__ = function.func.__name__  # type: ignore[attr-defined]
    return Node(
        function,
        list(map(qualified, inputs)),
        qualified(outputs) if isinstance(outputs, str) else list(map(qualified, outputs)),
        name=name or function.__name__,
        namespace=namespace,
    )
