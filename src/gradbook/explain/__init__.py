"""Why a classifier answers as it does, and how easily it is fooled.

Every function takes a Keras model and inputs as that model takes them, on any backend. The model
may be functional, sequential or subclassed, may nest others, and may end in logits, a softmax or a
sigmoid. It runs in evaluation mode and is left as it was. Further keywords go to `Probe`.
"""

from gradbook.explain.attacks import fgsm, pgd
from gradbook.explain.defences import jpeg, median_filter, reduce_bits
from gradbook.explain.filters import first_kernels, preferred_images, strongest_channels
from gradbook.explain.heat_maps import cam, grad_cam, occlusion, saliency
from gradbook.explain.importance import column_importance
from gradbook.explain.neighbours import nearest_examples
from gradbook.explain.probe import Probe
from gradbook.explain.robustness import accuracy_under_attack

__all__ = [
    "Probe",
    "accuracy_under_attack",
    "cam",
    "column_importance",
    "fgsm",
    "first_kernels",
    "grad_cam",
    "jpeg",
    "median_filter",
    "nearest_examples",
    "occlusion",
    "pgd",
    "preferred_images",
    "reduce_bits",
    "saliency",
    "strongest_channels",
]
