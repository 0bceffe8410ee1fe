"""The operations over which a family defines its network. Each engine supplies them all."""

from typing import Any, Literal, Protocol

Tensor = Any
"""(clips, frames, width) on an engine, with the operators +, * and @."""
Activation = Literal["gelu", "swish", "sigmoid"]


class Operations(Protocol):
    """On a batch of clips. A ``name`` is a module's, whose arrays the family's `weight` gives."""

    def constant(self, name: str) -> Tensor: ...
    def activate(self, inputs: Tensor, activation: Activation) -> Tensor: ...
    def norm(self, inputs: Tensor, name: str) -> Tensor: ...

    def linear(self, inputs: Tensor, name: str, exact: bool = False) -> Tensor:
        """With ``exact``, never in 8 bits."""

    def linear_after(self, activation: Activation, inputs: Tensor, name: str) -> Tensor:
        """`linear` of `activate`. In a few frames, these inputs are hundreds of times the usual."""

    def split(self, inputs: Tensor, count: int) -> list[Tensor]:
        """Equal parts of the width."""

    def convolve(self, inputs: Tensor, name: str, stride: int) -> Tensor:
        """Over (clips, channels, steps), with a step of zeros at each end."""

    def causal_depthwise(self, inputs: Tensor, name: str) -> Tensor:
        """Each channel convolved by itself with its own past."""

    def add_positions(self, inputs: Tensor, name: str) -> Tensor:
        """The frames of (clips, width, frames + 1), each plus the embedding of its position."""

    def distance_scores(
        self, queries: Tensor, name: str, heads: int, left: int, right: int
    ) -> Tensor:
        """(clips, heads, frames, frames) each query's product with its distance to each key.

        The constant ``name`` has a column for each distance from ``-left`` to ``right`` frames.
        """

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor = None
    ) -> Tensor:
        """Scaled dot-product attention to each clip's own frames."""

    def pool(self, layer: int, **sources: Tensor) -> None:
        """Keep a layer's statistics over each clip's speech: see `network.STATISTICS`."""
