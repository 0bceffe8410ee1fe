"""Making nodes whose every input is in the catalog, so that a run can start from any of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from kedro.pipeline import Node

from spoken_lid.parameters.root import Parameters

Input = str | Mapping[Any, str] | Callable[[Parameters], Any]
"""A dataset; a dict of datasets, passed as a dict; or a function of the run's parameters."""


def typed_parameters(parameters: Parameters) -> Parameters:
    """The `Input` that passes all of the parameters."""
    return parameters


def node(
    namespace: str,
    owner: str,
    function: Callable[..., Any],
    inputs: Sequence[Input],
    outputs: str | list[str],
    name: str | None = None,
) -> Node:
    """The node ``namespace.owner.function``. kedro-viz draws each namespace as a box that opens.

    The owner is a system, a front end, a fusion, or "" for what all share. A dataset whose name
    starts with a dot is the owner's. Kedro gives a ``params:`` input its annotated type only if
    the function is no ``partial`` and all the inputs are datasets; else use ``attrgetter``.
    """

    def qualified(dataset: str) -> str:
        return owner + dataset if dataset.startswith(".") else dataset

    datasets = [dataset for each in inputs for dataset in _datasets(each)]
    own_name = (function.func if isinstance(function, partial) else function).__name__
    if datasets != list(inputs):
        function = partial(_call, function, inputs)
    function.__name__ = own_name
    return Node(
        function,
        list(map(qualified, datasets)),
        qualified(outputs) if isinstance(outputs, str) else list(map(qualified, outputs)),
        name=f"{owner}.{name or own_name}".lstrip("."),
        namespace=namespace,
    )


def _datasets(argument: Input) -> list[str]:
    if isinstance(argument, Mapping):
        return list(argument.values())
    return [argument if isinstance(argument, str) else "parameters"]


def _call(function: Callable[..., Any], inputs: Sequence[Input], *loaded: Any) -> Any:
    values = iter(loaded)

    def argument(each: Input) -> Any:
        if isinstance(each, Mapping):
            return {key: next(values) for key in each}
        value = next(values)
        return value if isinstance(each, str) else each(Parameters.model_validate(value))

    return function(*map(argument, inputs))
