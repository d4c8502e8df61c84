"""How a step is differentiated, compiled and distributed: the only part written once per backend."""

import keras

from gradbook.errors import GradbookError
from gradbook.training.engines.engine import Engine


def engine_type() -> type[Engine]:
    backend = keras.config.backend()
    if backend == "tensorflow":
        from gradbook.training.engines.tensorflow_engine import TensorFlowEngine

        return TensorFlowEngine
    if backend == "jax":
        from gradbook.training.engines.jax_engine import JaxEngine

        return JaxEngine
    raise GradbookError(f"Keras is running on {backend}. Set KERAS_BACKEND to tensorflow or jax.")
