"""Where dense kernels run: NumPy, or PyTorch on a GPU or the CPU.

A kernel calls `to_device` on its inputs, works in `namespace`'s array API, and ends with
`to_numpy`. Models hold NumPy arrays only, so they do not depend on where they were trained.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spoken_lid.errors import ParameterError, import_extra

Array = NDArray[Any]
DeviceArray = Any
Matrix = Any  # an Array, possibly memory-mapped, or a scipy.sparse.csr_array

_TINY = 1e-30  # so that the log of nothing but zeros is −inf without a warning
_LEAST_FOR_A_GPU = 1e9  # multiplications: some tens of milliseconds on a CPU
_device = "cpu"
_threads = ContextVar("threads", default=1)


def current_device() -> str:
    """``"cpu"`` (NumPy), ``"cuda"``, or ``"torch"`` (PyTorch on the CPU)."""
    return _device


@contextmanager
def use_device(device: str) -> Iterator[None]:
    """Run the dense kernels inside the block on ``device``."""
    global _device
    if device not in ("cpu", "cuda", "torch"):
        raise ParameterError(f"device must be cpu, cuda or torch, not {device!r}")
    if device != "cpu":
        torch = import_extra("torch", extra="neural", purpose=f"device={device}")
        if device == "cuda" and not torch.cuda.is_available():
            raise ParameterError("device=cuda, but PyTorch finds no CUDA GPU; use device=cpu")
    previous, _device = _device, device
    try:
        yield
    finally:
        _device = previous


def current_threads() -> int:
    """How many threads a neural network may use for the calling thread's work."""
    return _threads.get()


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Let networks that this thread runs inside the block use ``count`` threads, not one."""
    token = _threads.set(max(1, count))
    try:
        yield
    finally:
        _threads.reset(token)


def namespace() -> Any:
    """The array API namespace of the current device."""
    if _device == "cpu":
        return np
    import array_api_compat.torch

    return array_api_compat.torch


def pays_to_move(multiplications: float) -> bool:
    """Whether a matrix product is worth the trip to the device. A small one is done sooner here."""
    return _device == "torch" or (_device == "cuda" and multiplications >= _LEAST_FOR_A_GPU)


def to_device(array: Array) -> DeviceArray:
    """``array`` on the current device. With NumPy, this is the array itself."""
    if _device == "cpu":
        return array
    return namespace().asarray(np.array(array), device="cuda" if _device == "cuda" else "cpu")


def to_numpy(array: DeviceArray) -> Array:
    """A device's array back in main memory."""
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def chunks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` that cover ``range(length)``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def log_sum_exp(values: Array, axis: int = -1, *, keepdims: bool = False) -> Array:
    """log Σ exp along an axis, without the start-up time of importing scipy.special."""
    peak = values.max(axis=axis, keepdims=True)
    total = peak + np.log(
        np.exp(values - np.where(peak > -np.inf, peak, 0)).sum(axis, keepdims=True) + _TINY
    )
    return total if keepdims else total.squeeze(axis)


def log_softmax(values: Array) -> Array:
    """Log-likelihoods along the last axis as log posteriors under a flat prior."""
    return values - log_sum_exp(values, keepdims=True)
