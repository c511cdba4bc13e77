"""The overlap formulas on PyTorch tensors. Imported only once a caller has passed one."""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from tracker.boxes.inputs import as_array, as_boxes, broadcast
from tracker.boxes.results import check_fits, too_large
from tracker.errors import InputError, log
from tracker.kernels.geometry.variants import formulas

FUSED_DEVICES = {"cuda"}
FUSED_FROM = 1 << 20  # Pairs. Fewer do not repay the seconds of compiling.
EAGER_COPIES = 8  # Tensors of the result's size that the leanest formula holds at once when not fused.


def widened(tensor: Tensor, name: str) -> Tensor:
    """In a type that holds an area: that of a 4K box overflows float16, and of a small one int16."""
    if tensor.dtype in (torch.float32, torch.float64):
        return tensor
    if tensor.is_complex():
        raise InputError(f"{name} must hold real numbers, not {tensor.dtype}; convert it to float")
    return tensor.float() if tensor.is_floating_point() or tensor.is_mps else tensor.double()


def alike(a: Any, b: Any) -> tuple[Tensor, Tensor]:
    """Two tensors of one type on one device. A list or an array takes after the tensor beside it."""
    if not isinstance(b, Tensor):
        return (a := widened(a, "a")), a.new_tensor(as_array(b, "b").astype(float))
    if not isinstance(a, Tensor):
        return (b := widened(b, "b")).new_tensor(as_array(a, "a").astype(float)), b
    if a.device != b.device:
        raise InputError(f"a is on {a.device} and b on {b.device}; move one of them, as in b.to(a.device)")
    a, b = widened(a, "a"), widened(b, "b")
    return (a, b) if a.dtype == b.dtype else (a.double(), b.double())


def kernels_can_read(tensor: Tensor) -> bool:
    """True for numbers on the CPU, when PyTorch has no need to follow what is done with them."""
    return tensor.is_cpu and not tensor.requires_grad and _is_plain(tensor)


def _is_plain(tensor: Tensor) -> bool:
    """Not part of a compilation, a trace, `vmap` or a forward derivative."""
    return (
        not torch.compiler.is_compiling()
        and type(tensor) is Tensor
        and not torch.jit.is_tracing()
        and torch.func.debug_unwrap(tensor) is tensor
        and unpack_dual(tensor).tangent is None
    )


def from_array(result: Any, like: Tensor) -> Tensor:
    return like.new_tensor(result) if isinstance(result, float) else torch.from_numpy(result)


def overlap(a: Tensor, b: Tensor, coordinates: int, format_code: int, kind: str, matrix: bool) -> Tensor:
    a, b = as_boxes(a, coordinates, "a", matrix), as_boxes(b, coordinates, "b", matrix)
    if matrix:
        shape = (*broadcast(a.shape[:-2], b.shape[:-2], False), a.shape[-2], b.shape[-2])
        a, b = a.unsqueeze(-2), b.unsqueeze(-3)
    else:
        shape = broadcast(a.shape[:-1], b.shape[:-1], True)
    arguments = a, b, format_code, *formulas(kind, coordinates)
    if not (_is_plain(a) and _is_plain(b)):
        return _evaluate(*arguments)
    if a.is_cpu:
        check_fits(shape, a.itemsize * EAGER_COPIES)
    try:
        if a.device.type in FUSED_DEVICES and math.prod(shape) >= FUSED_FROM:
            return _Fused.apply(*arguments)
        return _evaluate(*arguments)
    except torch.OutOfMemoryError:
        raise too_large(shape, a.itemsize) from None


def _evaluate(
    a: Tensor, b: Tensor, format_code: int, make_shape: Callable[..., Any], compare: Callable[..., Tensor]
) -> Tensor:
    return compare(make_shape(a.unbind(-1), format_code), make_shape(b.unbind(-1), format_code))


class _Fused(torch.autograd.Function):
    """Keeps only the boxes. A compiled graph gives up its buffers, so each backward pass builds its own."""

    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor, *variant: Any) -> Tensor:
        context.save_for_backward(a, b)
        context.variant = variant
        return _fuse_if_possible(a.detach(), b.detach(), *variant)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        is_differentiated = torch.is_grad_enabled()
        with torch.enable_grad():
            # Views, since one may derive from the other.
            boxes = [tensor.view_as(tensor) for tensor in context.saved_tensors]
            result = (_evaluate if is_differentiated else _fuse_if_possible)(*boxes, *context.variant)
        wanted = [tensor for tensor in boxes if tensor.requires_grad]
        found = iter(torch.autograd.grad(result, wanted, gradient, create_graph=is_differentiated))
        return tuple(next(found) if is_needed else None for is_needed in context.needs_input_grad)


def _fuse_if_possible(a: Tensor, b: Tensor, *variant: Any) -> Tensor:
    """One kernel for the whole formula, which allocates nothing of the result's size but the result."""
    fused = _compiled(_traits(a), _traits(b), *variant)
    try:
        with torch.autocast(a.device.type, enabled=False):  # It changes nothing, but would compile again.
            return fused(a.contiguous(), b.contiguous(), *variant)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # Triton is missing, or the GPU is too old for it.
        FUSED_DEVICES.discard(a.device.type)
        log.warning("torch.compile failed, so IoU runs unfused: %s", str(error).partition("\n")[0])
        return _evaluate(a, b, *variant)


def _traits(tensor: Tensor) -> tuple[object, ...]:
    """What PyTorch compiles anew for, even with dynamic sizes."""
    broadcast_axes = tuple(length == 1 for length in tensor.shape)
    return tensor.dtype, tensor.device, tensor.requires_grad, tensor.is_inference(), broadcast_axes


@cache
def _compiled(*variant: object) -> Callable[..., Tensor]:
    log.warning("Compiling a fused IoU kernel with torch.compile. This takes some seconds.")
    # PyTorch gives up on a code object after eight compilations, so each variant has a copy of its own.
    return torch.compile(FunctionType(_evaluate.__code__.replace(), globals()), dynamic=True)
