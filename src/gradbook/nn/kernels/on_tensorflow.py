"""TensorFlow's fused kernels. `portable` says what each one computes.

Under `tf.distribute` a variable's handle is that of the calling replica's copy. Every replica
applies the same summed gradient to its own copy, so the copies stay equal without further traffic.
"""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from gradbook.nn.kernels import portable
from gradbook.nn.kernels.portable import Tensor, Tensors
from gradbook.nn.kernels.word_masks import dropout_kernel

# Sizes for which the Adam kernel wakes threads that cost more than they do.
_SPLIT_AT_A_LOSS = range(513, 2**14)
_FEW_VALUES = 128  # up to here the whole formula takes less than the 0.1 ms that the kernel needs to start


def batch_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    values_per_example = x.shape[1:].num_elements() or math.inf
    if x.dtype == tf.float64 or values_per_example <= _FEW_VALUES:  # the kernel has no float64
        return portable.batch_norm(x, gamma, beta, epsilon)
    is_image = x.shape.rank == 4
    images = x if is_image else tf.reshape(x, (1, 1, -1, x.shape[-1]))
    y, mean, variance, *_ = tf.raw_ops.FusedBatchNormV3(
        x=images, scale=gamma, offset=beta, mean=[], variance=[], epsilon=epsilon, is_training=True
    )
    return (y if is_image else tf.reshape(y, _shape_for_reshape(x))), mean, variance


def _shape_for_reshape(x: Tensor) -> Any:
    """A constant where only the batch is unknown, which saves ops at every step."""
    return (-1, *x.shape[1:]) if x.shape[1:].is_fully_defined() else tf.shape(x)


def _random_words(shape: tuple[Any, Any], seed: Any) -> Tensor:
    key = tf.cast(seed.next(), tf.int32)  # XLA takes no wider seed
    return tf.random.stateless_uniform(shape, key, None, None, tf.int32)


dropout = dropout_kernel(_random_words, tf.bitcast)


def gather(table: Tensor, indices: Tensor) -> Tensor:
    return tf.raw_ops.GatherV2(params=table, indices=indices, axis=0)


def _handle(variable: Any) -> Tensor:
    return (variable.value if isinstance(variable, keras.Variable) else variable).handle


def scale_variables(variables: Tensors, factor: Tensor) -> None:
    for w in map(_handle, variables):
        value = tf.raw_ops.ReadVariableOp(resource=w, dtype=factor.dtype)
        tf.raw_ops.AssignVariableOp(resource=w, value=tf.raw_ops.Mul(x=value, y=factor))


def descent_step(variables: Tensors, grads: Tensors, rate: Tensor) -> None:
    for w, g in zip(variables, grads, strict=True):
        if isinstance(g, tf.IndexedSlices):
            tf.raw_ops.ResourceScatterSub(resource=_handle(w), indices=g.indices, updates=rate * g.values)
        else:
            tf.raw_ops.ResourceApplyGradientDescent(var=_handle(w), alpha=rate, delta=g)


def _momentum_kernel(op: Callable[..., Any]) -> Callable[..., None]:
    def step(
        variables: Tensors, grads: Tensors, velocities: Tensors, rate: Tensor, beta: Tensor, nesterov: bool
    ) -> None:
        for w, g, v in zip(variables, grads, velocities, strict=True):
            op(var=_handle(w), accum=_handle(v), lr=rate, grad=g, momentum=beta, use_nesterov=nesterov)

    return step


momentum_step = _momentum_kernel(tf.raw_ops.ResourceApplyMomentum)
velocity_step = _momentum_kernel(tf.raw_ops.ResourceApplyKerasMomentum)


def rmsprop_step(
    variables: Tensors, grads: Tensors, squares: Tensors, rate: Tensor, rho: Tensor, epsilon: Tensor
) -> None:
    # TensorFlow's RMSProp kernel has ε under the root. Its Adagrad kernel has it outside, and
    # becomes RMSProp when the sum of squares decays first and g comes in scaled by √(1 - ρ).
    scale_variables(squares, rho)
    share = tf.sqrt(1 - rho)
    rate = rate / share
    for w, g, s in zip(variables, grads, squares, strict=True):
        tf.raw_ops.ResourceApplyAdagradV2(
            var=_handle(w), accum=_handle(s), lr=rate, epsilon=epsilon, grad=tf.raw_ops.Mul(x=g, y=share)
        )


def row_adagrad_step(
    variables: Tensors, grads: Tensors, squares: Tensors, rate: Tensor, epsilon: Tensor
) -> None:
    for w, grad, s in zip(variables, grads, squares, strict=True):
        if not isinstance(grad, tf.IndexedSlices):
            portable.row_adagrad_step([w], [grad], [s], rate, epsilon)
            continue
        rows, places = tf.unique(grad.indices)
        g = tf.math.unsorted_segment_sum(grad.values, places, tf.size(rows))
        total = tf.raw_ops.ResourceGather(resource=_handle(s), indices=rows, dtype=g.dtype)
        total += tf.reduce_mean(g * g, tuple(range(1, len(w.shape))), keepdims=True)
        tf.raw_ops.ResourceScatterUpdate(resource=_handle(s), indices=rows, updates=total)
        step = g * (rate / (tf.sqrt(total) + epsilon))
        tf.raw_ops.ResourceScatterSub(resource=_handle(w), indices=rows, updates=step)


def adam_step(
    variables: Tensors,
    grads: Tensors,
    means: Tensors,
    squares: Tensors,
    rate: Tensor,
    beta_1: Tensor,
    beta_2: Tensor,
    epsilon: Tensor,
) -> None:
    zero = tf.zeros((), rate.dtype)  # as β^t, it turns the kernel's own bias correction off
    for w, g, m, s in zip(variables, grads, means, squares, strict=True):
        if math.prod(w.shape) in _SPLIT_AT_A_LOSS:
            portable.adam_step([w], [g], [m], [s], rate, beta_1, beta_2, epsilon)
            continue
        tf.raw_ops.ResourceApplyAdam(
            var=_handle(w),
            m=_handle(m),
            v=_handle(s),
            beta1_power=zero,
            beta2_power=zero,
            lr=rate,
            beta1=beta_1,
            beta2=beta_2,
            epsilon=epsilon,
            grad=g,
        )


def densify(grad: Tensor) -> Tensor:
    if isinstance(grad, tf.IndexedSlices):
        return tf.math.unsorted_segment_sum(grad.values, grad.indices, grad.dense_shape[0])
    return tf.convert_to_tensor(grad)


def replica_count() -> int:
    context = tf.distribute.get_replica_context()
    return context.num_replicas_in_sync if context else 1


def replica_index() -> Any:
    context = tf.distribute.get_replica_context()
    return context.replica_id_in_sync_group if context else 0


def sum_across_replicas(tensors: Tensors) -> list[Tensor]:
    if replica_count() == 1:
        return list(tensors)
    return tf.distribute.get_replica_context().all_reduce("SUM", [densify(t) for t in tensors])


def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return tf.function(function, autograph=False, reduce_retracing=True)


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    tensors = [tf.convert_to_tensor(value) for value in values]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(tensors)
        result = function(tensors)
    return [densify(g) for g in tape.gradient(result, tensors, unconnected_gradients="zero")]
