"""Steps as one `tf.function`, on one device or through `tf.distribute`."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gradbook.errors import GradbookError
from gradbook.training.engines.engine import Engine
from gradbook.training.engines.strategies import make_strategy
from gradbook.training.objective import Tensor

logger = logging.getLogger(__name__)
_LOST_WORKER = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


class TensorFlowEngine(Engine):
    def __init__(self, on_gpu: bool, strategy: str = "single") -> None:
        if not on_gpu and self.gpus():
            tf.config.set_visible_devices([], "GPU")
        tf.config.experimental.enable_op_determinism()
        self._strategy = make_strategy(strategy, on_gpu)
        self._use_xla = on_gpu and self._strategy is None  # on a CPU, oneDNN's kernels beat XLA's
        self._has_run = False
        if self._strategy is not None:
            self.replicas = self._strategy.num_replicas_in_sync
            self.is_chief = self._strategy.extended.should_checkpoint

    @staticmethod
    def gpus() -> list[tuple[str, float]]:
        details = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
        return [(gpu.get("device_name", "GPU"), gpu.get("compute_capability", (0,))[0]) for gpu in details]

    @staticmethod
    def inference(function: Callable, variables: Sequence[keras.Variable], shapes: Any = None) -> Callable:
        return _traced_once(function, any_length=False, shapes=shapes)

    def compile_chunk(self, function: Callable[..., None], state: Sequence[keras.Variable]) -> Callable:
        traced = _traced_once(function, any_length=True)

        def call(*arguments: Any) -> None:
            nonlocal traced
            try:
                with self._explained():
                    traced(*arguments)
            except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):
                if not self._use_xla or self._has_run:
                    raise
                # XLA lacks some ops, such as warps and, on a GPU, a repeatable gradient of max pooling.
                logger.info("XLA cannot compile this step, so it runs without.")
                self._use_xla, traced = False, _traced_once(function, any_length=True)
                call(*arguments)
            self._has_run = True

        return call

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.ResourceExhaustedError as error:
            raise GradbookError(
                "The device ran out of memory. Lower train.batch_size in params.yaml."
            ) from error
        except _LOST_WORKER as error:
            if not isinstance(self._strategy, tf.distribute.MultiWorkerMirroredStrategy):
                raise
            raise GradbookError("Lost another worker. Start all workers again to resume.") from error

    def repeat(self, count: Tensor, body: Callable[[Tensor], None]) -> None:
        def advance(index: Tensor) -> list[Tensor]:
            body(index)
            return [index + 1]

        tf.while_loop(lambda index: index < count, advance, [tf.constant(0)], parallel_iterations=1)

    def gradients(self, function: Callable[[], tuple[Tensor, Any]], variables: Sequence) -> tuple[list, Any]:
        values = [variable.value for variable in variables]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(values)
            objective, extra = function()
        return tape.gradient(objective, values), extra

    def compile_step(self, function: Callable[..., None]) -> Callable:
        if (strategy := self._strategy) is not None:
            unconverted = tf.autograph.experimental.do_not_convert(lambda *arguments: function(*arguments))
            return lambda *arguments: strategy.run(unconverted, arguments)
        fused = tf.function(function, jit_compile=True, autograph=False)
        return lambda *arguments: (fused if self._use_xla else function)(*arguments)

    def scope(self) -> contextlib.AbstractContextManager:
        return super().scope() if self._strategy is None else self._strategy.scope()

    def replica(self) -> Tensor:
        return tf.distribute.get_replica_context().replica_id_in_sync_group

    def from_chief(self, message: bytes) -> bytes:
        strategy = self._strategy
        if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return message
        # Collectives carry no bytes, so the message travels as words, after its length.
        words = np.frombuffer(
            len(message).to_bytes(8, "little") + message + bytes(-len(message) % 4), "int32"
        )
        own = strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(words if context.replica_id_in_sync_group == 0 else words[:1])
        )
        with self._explained():
            received = strategy.gather(own, axis=0).numpy().tobytes()
        return received[8 : 8 + int.from_bytes(received[:8], "little")]


def _traced_once(function: Callable, any_length: bool, shapes: Any = None) -> Callable:
    """Trace on the first call, for its shapes or for `shapes`. `any_length` leaves each first axis open."""
    traced = None

    def spec(array: Any, shape: Any = None) -> tf.TensorSpec:
        shape = tuple(array.shape if shape is None else shape)
        return tf.TensorSpec((None, *shape[1:]) if any_length and shape else shape, array.dtype)

    def call(*arguments: Any) -> Any:
        nonlocal traced
        if traced is None:
            given = () if shapes is None else ((shapes,),)
            specs = keras.tree.map_structure_up_to(arguments, spec, arguments, *given)
            traced = tf.function(function, autograph=False).get_concrete_function(*specs)
        return traced(*tf.nest.map_structure(tf.convert_to_tensor, arguments))

    return call
