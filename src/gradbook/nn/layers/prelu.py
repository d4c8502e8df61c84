"""The rectifier with a learned slope."""

import keras


@keras.saving.register_keras_serializable("gradbook")
class PReLU(keras.layers.PReLU):
    """A leaky ReLU that learns its slope.

        y = x if x > 0, else α·x

    Keras's layer computes exactly this, with one α per unit that starts at 0; `shared_axes=(1, 2)`
    gives images one per channel. The paper and PyTorch start α at 0.25. Our optimizers never
    decay it, since that would pull the layer back to a plain ReLU.

    Reference: He et al., ICCV 2015.
    """
