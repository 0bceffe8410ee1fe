"""What the pipeline builders are told about one system in a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.registry import SYSTEMS


@dataclass(frozen=True)
class SystemConfig:
    """A system under the run's parameters, or a variant of it under a name of its own."""

    parameters: Parameters
    system: str
    variant: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """The dotted parameters that a variant sets."""
    borrows: "SystemConfig | None" = None
    """Whose partitions a variant takes."""

    @property
    def name(self) -> str:
        """The prefix of its nodes and datasets."""
        return f"{self.system}_{self.variant}" if self.variant else self.system

    @property
    def changes_only_back_end(self) -> bool:
        return all(key.startswith(("ensemble.", "detectors.")) for key in self.changes)

    @property
    def front_end(self) -> str:
        """The prefix of its front end, which other systems may share."""
        shared = self.recipe.front_end_name
        return shared if self.changes_only_back_end else f"{self.name}_front_end"

    @property
    def vectors(self) -> "SystemConfig":
        """The system whose vectors it uses."""
        return type(self)(self.parameters, self.system) if self.changes_only_back_end else self

    @cached_property
    def recipe(self) -> Recipe:
        return self.make_recipe(self.parameters)

    @cached_property
    def output_codes(self) -> OutputCodes | None:
        return self.make_output_codes(self.parameters)

    @property
    def partitions(self) -> str | None:
        """The other system or the file that its partitions come from."""
        source = self.output_codes.ensemble.partitions if self.output_codes else None
        return None if source == self.system else source

    @property
    def partition_source(self) -> "SystemConfig | None":
        """The other system that its partitions come from."""
        if self.partitions and self.partitions in SYSTEMS:
            return SystemConfig(self.parameters, self.partitions)
        return self.borrows

    def make_recipe(self, parameters: Parameters) -> Recipe:
        """Fresh, unfitted stages. Each node makes its own, so a run can start from any node."""
        changed = parameters.changed(self.changes) if self.changes else parameters
        return SYSTEMS[self.system](changed)

    def make_output_codes(self, parameters: Parameters) -> OutputCodes | None:
        scorers = self.make_recipe(parameters).scorers.values()
        return next((each for each in scorers if isinstance(each, OutputCodes)), None)
