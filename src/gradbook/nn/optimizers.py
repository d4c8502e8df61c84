"""Optimizers that take the papers' steps.

All take Keras's options (`clipnorm`, `global_clipnorm`, `use_ema`, ...), and two that touch
kernels only, never biases, normalization scales or PReLU slopes:

    weight_decay=λ    before the step, w ← (1 - η·λ)·w
    proximal_l1=λ     after the step, w ← sign(w)·max(|w| - η·λ, 0), which gives exact zeros

`rate_factors` multiplies η for each trainable variable in turn, so that pretrained layers can learn
more slowly than a new head.

Under `tf.distribute`, gradients are summed over the replicas before they are clipped.
"""

import re
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.kernels.portable import update_average
from gradbook.nn.regularizers import is_kernel

_CONVENTIONS = ("rate", "sum", "average")


def _check_decay_rates(**rates: float) -> None:
    for name, rate in rates.items():
        if not 0 <= rate < 1:
            raise ValueError(f"`{name}` must be at least 0 and below 1, but is {rate}.")


class _Optimizer(keras.optimizers.Optimizer):
    """Keras's bookkeeping around a step that works on all variables at once.

    Keras calls `update_step` per variable, which repeats the schedule and every coefficient in the
    graph. Here a subclass names its `_slot_names` and its `_options`, and writes `_step`.
    """

    _options: tuple[str, ...] = ()

    def __init__(
        self,
        learning_rate: Any,
        *args: Any,
        proximal_l1: float | None = None,
        decay_exclusions: dict[str, list[Any]] | None = None,
        rate_factors: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate if callable(learning_rate) else float(learning_rate), *args, **kwargs)
        for name, value in (("weight_decay", self.weight_decay), ("proximal_l1", proximal_l1)):
            if value is not None and not value >= 0:
                raise ValueError(f"`{name}` must be 0 or more, but is {value}.")
        self.proximal_l1 = proximal_l1
        self.rate_factors = None if rate_factors is None else tuple(map(float, rate_factors))
        saved = decay_exclusions or {}
        self._excluded_names = tuple(saved.get("names", ()))
        self._excluded_paths = tuple(saved.get("paths", ()))
        self._excluded_positions = tuple(saved.get("positions", ()))
        self._excluded_keys: frozenset[Any] = frozenset()

    def _slot_names(self) -> list[str]:
        raise NotImplementedError

    def _make_slots(self, variables: list[Any]) -> list[list[Any]]:
        names = self._slot_names()
        return list(self.add_optimizer_variables(variables, names)) if names else []

    def _step(self, variables: list[Any], grads: list[Any], slots: list[list[Any]], rate: Any) -> None:
        raise NotImplementedError

    def exclude_from_weight_decay(
        self, var_list: Sequence[Any] | None = None, var_names: Sequence[str] | None = None
    ) -> None:
        """Spare these kernels too, and those whose names match. This is saved with the optimizer."""
        super().exclude_from_weight_decay(var_list, var_names)
        self._excluded_names = tuple(var_names or ())
        self._excluded_keys = frozenset(self._var_key(variable) for variable in var_list or ())
        self._excluded_paths = tuple(getattr(v, "path", v.name) for v in var_list or ())
        self._excluded_positions = ()

    def build(self, variables: Sequence[Any]) -> None:
        if self.built:
            return
        variables = list(variables)
        if self.rate_factors is not None and len(self.rate_factors) != len(variables):
            raise ValueError(
                f"`rate_factors` has {len(self.rate_factors)} entries, but needs one for each of the "
                f"{len(variables)} trainable variables."
            )
        super().build(variables)
        self._slots = self._make_slots(variables)
        # A path can change when a model is reloaded; a position cannot, but is known only now.
        paths = () if self._excluded_keys else self._excluded_paths
        self._excluded_positions = tuple(
            position
            for position, variable in enumerate(variables)
            if position in self._excluded_positions
            or self._var_key(variable) in self._excluded_keys
            or getattr(variable, "path", variable.name) in paths
            or any(re.search(pattern, variable.name) for pattern in self._excluded_names)
        )
        self._excluded_paths = ()
        kernel_positions = frozenset(i for i, variable in enumerate(variables) if is_kernel(variable))
        self._decayed_positions = kernel_positions - set(self._excluded_positions)

    def _takes_sparse_gradients(self) -> bool:
        return False

    @property
    def _needs_dense_gradients(self) -> bool:
        return bool(
            self.clipnorm or self.global_clipnorm or self.clipvalue or self.gradient_accumulation_steps
        )

    def _backend_apply_gradients(self, grads: Sequence[Any], trainable_variables: Sequence[Any]) -> None:
        if not self._takes_sparse_gradients():
            grads = [kernels.densify(grad) for grad in grads]
        super()._backend_apply_gradients(kernels.sum_across_replicas(grads), trainable_variables)

    def _apply_weight_decay(self, variables: Sequence[Any]) -> None:
        """Left to `_backend_update_step`, which already has the learning rate."""

    def _backend_update_step(
        self, grads: Sequence[Any], trainable_variables: Sequence[Any], learning_rate: Any
    ) -> None:
        groups: dict[Any, list[tuple[int, Any, Any]]] = {}
        for grad, variable in zip(grads, trainable_variables, strict=True):
            position = self._get_variable_index(variable)
            group = (variable.dtype, self.rate_factors[position] if self.rate_factors else 1)
            groups.setdefault(group, []).append((position, variable, ops.cast(grad, variable.dtype)))
        for (dtype, factor), entries in groups.items():
            positions, variables, cast_grads = map(list, zip(*entries, strict=True))
            rate = ops.cast(learning_rate if factor == 1 else learning_rate * factor, dtype)
            decayed = [variable for position, variable, _ in entries if position in self._decayed_positions]
            if self.weight_decay and decayed:
                kernels.scale_variables(decayed, 1 - rate * self.weight_decay)
            self._step(variables, cast_grads, [[slot[i] for i in positions] for slot in self._slots], rate)
            if self.proximal_l1:
                high = rate * self.proximal_l1
                low = -high
                for w in decayed:
                    w.assign(w - ops.minimum(ops.maximum(w, low), high))

    def get_config(self) -> dict[str, Any]:
        exclusions = {
            "names": list(self._excluded_names),
            "paths": list(self._excluded_paths),
            "positions": list(self._excluded_positions),
        }
        own = {name: getattr(self, name) for name in (*self._options, "proximal_l1", "rate_factors")}
        return super().get_config() | own | {"decay_exclusions": exclusions}


@keras.saving.register_keras_serializable("gradbook")
class SGD(_Optimizer):
    """Gradient descent, with momentum β in one of three conventions.

        "rate"       v ← β·v - η·g         w ← w + v      Keras, and the default
        "sum"        v ← β·v + g           w ← w - η·v    PyTorch
        "average"    v ← β·v + (1 - β)·g   w ← w - η·v    a moving average, as in Adam

    The first two take the same steps until the rate changes. The third takes steps 1 - β times as
    long. `nesterov=True` steps by what v would become if g came again. PyTorch's `weight_decay`
    is added to g, and so passes through the momentum; ours and Keras's is not.

    References: Polyak, 1964; Sutskever et al., ICML 2013.
    """

    _options = ("momentum", "nesterov", "convention")

    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        *args: Any,
        convention: str = "rate",
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        if not 0 <= momentum <= 1:
            raise ValueError(f"`momentum` must be between 0 and 1, but is {momentum}.")
        if convention not in _CONVENTIONS:
            raise ValueError(f"`convention` must be one of {_CONVENTIONS}, but is {convention!r}.")
        self.momentum = float(momentum)
        self.nesterov = nesterov
        self.convention = convention

    def _slot_names(self) -> list[str]:
        return ["momentum"] if self.momentum else []

    def _takes_sparse_gradients(self) -> bool:
        # Only the bare step is linear in g, so only it may see a repeated row twice.
        return not (self.momentum or self._needs_dense_gradients)

    def _step(self, variables: list[Any], grads: list[Any], slots: list[list[Any]], rate: Any) -> None:
        if not self.momentum:
            kernels.descent_step(variables, grads, rate)
            return
        if self.convention == "average":
            grads = [grad * (1 - self.momentum) for grad in grads]
        step = kernels.velocity_step if self.convention == "rate" else kernels.momentum_step
        step(variables, grads, *slots, rate, ops.convert_to_tensor(self.momentum, rate.dtype), self.nesterov)


@keras.saving.register_keras_serializable("gradbook")
class RMSProp(_Optimizer):
    """Divide each gradient by its recent root mean square.

        s ← ρ·s + (1 - ρ)·g²
        w ← w - η·g / (√s + ε)

    Keras puts ε under the root, where 1e-7 acts like 3e-4 and stalls small gradients. PyTorch takes
    our step, but calls ρ `alpha` and defaults it to 0.99. `centered` subtracts the squared mean of
    g from s. `momentum` carries over earlier steps with their own rates, as in Keras.

    Reference: Tieleman and Hinton, 2012.
    """

    _options = ("rho", "momentum", "epsilon", "centered")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-8,
        centered: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        _check_decay_rates(rho=rho, momentum=momentum)
        self.rho = float(rho)
        self.momentum = float(momentum)
        self.epsilon = float(epsilon)
        self.centered = centered

    def _slot_names(self) -> list[str]:
        return ["velocity"] + ["momentum"] * bool(self.momentum) + ["average_gradient"] * self.centered

    def _step(self, variables: list[Any], grads: list[Any], slots: list[list[Any]], rate: Any) -> None:
        rho, beta, epsilon = (
            ops.convert_to_tensor(value, rate.dtype) for value in (self.rho, self.momentum, self.epsilon)
        )
        if not (self.momentum or self.centered):
            kernels.rmsprop_step(variables, grads, *slots, rate, rho, epsilon)
            return
        directions = []
        for position, grad in enumerate(grads):
            spread = update_average(slots[0][position], grad * grad, rho)
            if self.centered:  # rounding can take the difference below zero
                spread = ops.relu(spread - ops.square(update_average(slots[-1][position], grad, rho)))
            directions.append(grad / (ops.sqrt(spread) + epsilon))
        if self.momentum:
            kernels.velocity_step(variables, directions, slots[1], rate, beta, False)
        else:
            kernels.descent_step(variables, directions, rate)


@keras.saving.register_keras_serializable("gradbook")
class RowAdagrad(_Optimizer):
    """Adagrad with one sum of squares for each row of a weight, which suits embeddings.

        s ← s + mean(g²)       over the row
        w ← w - η·g / (√s + ε)

    A rare word takes long steps and a frequent one short ones. A row without a gradient stays as it is, so
    on TensorFlow a step reads and writes only the rows in its batch, unless it clips or decays. Keras's
    Adagrad keeps a sum for each value, and starts it at 0.1.

    References: Duchi, Hazan and Singer, JMLR 2011; Lerer et al., PyTorch-BigGraph, 2019.
    """

    _options = ("epsilon",)

    def __init__(self, learning_rate: Any = 0.1, epsilon: float = 1e-10, *args: Any, **kwargs: Any) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.epsilon = float(epsilon)

    def _make_slots(self, variables: list[Any]) -> list[list[Any]]:
        shapes = [(*w.shape[:1], *[1] * (len(w.shape) - 1)) for w in variables]
        return [
            [
                self.add_variable(shape, dtype=w.dtype, name=f"squares_{at}")
                for at, (w, shape) in enumerate(zip(variables, shapes, strict=True))
            ]
        ]

    def _takes_sparse_gradients(self) -> bool:
        return not self._needs_dense_gradients

    def _step(self, variables: list[Any], grads: list[Any], slots: list[list[Any]], rate: Any) -> None:
        epsilon = ops.convert_to_tensor(self.epsilon, rate.dtype)
        kernels.row_adagrad_step(variables, grads, *slots, rate, epsilon)


@keras.saving.register_keras_serializable("gradbook")
class Adam(_Optimizer):
    """Step by the mean gradient over its root mean square, both corrected for starting at zero.

        m ← β₁·m + (1 - β₁)·g       m̂ = m / (1 - β₁ᵗ)
        s ← β₂·s + (1 - β₂)·g²      ŝ = s / (1 - β₂ᵗ)
        w ← w - η·m̂ / (√ŝ + ε)

    This is the paper's step and PyTorch's. Keras adds ε to √s before the correction, which makes it
    32 times larger at the first step. `amsgrad` uses the largest s so far. `bias_correction=False`
    shows what the correction is for: without it the first step is 3.16·η.

    Reference: Kingma and Ba, ICLR 2015.
    """

    _options: tuple[str, ...] = ("beta_1", "beta_2", "epsilon", "amsgrad", "bias_correction")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        amsgrad: bool = False,
        *args: Any,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        _check_decay_rates(beta_1=beta_1, beta_2=beta_2)
        self.beta_1 = float(beta_1)
        self.beta_2 = float(beta_2)
        self.epsilon = float(epsilon)
        self.amsgrad = amsgrad
        self.bias_correction = bias_correction

    def _slot_names(self) -> list[str]:
        return ["momentum", "velocity"] + ["velocity_hat"] * self.amsgrad

    def _step(self, variables: list[Any], grads: list[Any], slots: list[list[Any]], rate: Any) -> None:
        beta_1, beta_2, epsilon = (
            ops.convert_to_tensor(value, rate.dtype) for value in (self.beta_1, self.beta_2, self.epsilon)
        )
        if self.bias_correction:  # moved onto two scalars, so that it costs nothing per weight
            t = ops.cast(self.iterations, rate.dtype) + 1
            root = ops.sqrt(1 - beta_2**t)
            rate, epsilon = rate * root / (1 - beta_1**t), epsilon * root
        if not self.amsgrad:
            kernels.adam_step(variables, grads, *slots, rate, beta_1, beta_2, epsilon)
            return
        directions = []
        for grad, mean, square, peak in zip(grads, *slots, strict=True):
            largest = ops.maximum(peak, update_average(square, grad * grad, beta_2))
            peak.assign(largest)
            directions.append(update_average(mean, grad, beta_1) / (ops.sqrt(largest) + epsilon))
        kernels.descent_step(variables, directions, rate)


@keras.saving.register_keras_serializable("gradbook")
class AdamW(Adam):
    """Adam with decoupled weight decay, which is on by default.

        w ← (1 - η·λ)·w - η·m̂ / (√ŝ + ε)

    An L2 penalty would pass through m and s, and so decay weights with large gradients less.
    Keras and PyTorch decay every variable, and we only kernels. The default λ is Keras's;
    PyTorch's is 0.01.

    Reference: Loshchilov and Hutter, ICLR 2019.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        amsgrad: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, amsgrad, weight_decay, *args, **kwargs)


@keras.saving.register_keras_serializable("gradbook")
class Muon(Adam):
    """Step each matrix along its momentum with all singular values set to about 1; the rest as in Adam.

        m ← β₁·m + (1 - β₁)·g
        U·S·Vᵀ = β₁·m + (1 - β₁)·g
        w ← w - η·0.2·√max(rows, columns)·U·Vᵀ

    A gradient is ruled by a few directions, and this lets the others learn as fast. The factor gives the
    step Adam's usual size, so that one η serves both. Matrices are the weights with two axes and
    "kernel" in their name, which leaves embeddings to Adam. Five Newton-Schulz iterations stand in for the
    decomposition. They leave singular values between 0.68 and 1.2, so `orthogonal_dtype` may be bfloat16.

    References: Jordan et al., 2024; Liu et al., Muon is Scalable for LLM Training, 2025.
    """

    _options = (*Adam._options, "orthogonal_dtype")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.99,
        *args: Any,
        orthogonal_dtype: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, *args, **kwargs)
        self.orthogonal_dtype = orthogonal_dtype

    def _step(self, variables: list[Any], grads: list[Any], slots: list[list[Any]], rate: Any) -> None:
        beta = ops.convert_to_tensor(self.beta_1, rate.dtype)
        others = []
        for at, (w, grad) in enumerate(zip(variables, grads, strict=True)):
            if len(w.shape) != 2 or "kernel" not in w.name.rpartition("/")[-1]:
                others.append(at)
                continue
            ahead = (update_average(slots[0][at], grad, beta) - grad) * beta + grad
            direction = ops.cast(_orthogonalize(ahead, self.orthogonal_dtype or w.dtype), w.dtype)
            kernels.descent_step([w], [direction], rate * (0.2 * max(w.shape) ** 0.5))
        if others:
            variables, grads, *slots = ([each[at] for at in others] for each in (variables, grads, *slots))
            super()._step(variables, grads, slots, rate)


def _orthogonalize(matrix: Any, dtype: str) -> Any:
    """Each iteration applies one odd polynomial to every singular value."""
    x = ops.cast(matrix * ops.rsqrt(ops.sum(ops.square(matrix)) + 1e-30), dtype)
    is_wide = x.shape[0] <= x.shape[1]
    identity = ops.eye(min(x.shape), dtype=dtype)
    for _ in range(5):
        gram = ops.matmul(x, ops.transpose(x)) if is_wide else ops.matmul(ops.transpose(x), x)
        factor = ops.matmul(gram, gram * 2.0315 - identity * 4.775) + identity * 3.4445
        x = ops.matmul(factor, x) if is_wide else ops.matmul(x, factor)
    return x
