"""A network that gives each word of a sentence a tag, by the word, its spelling and its context.

Reference: Plank, Søgaard and Goldberg, ACL 2016; Ma and Hovy, ACL 2016, for the convolution over letters.
"""

from collections.abc import Sequence

import keras

from gradbook.features.pretrained_text import EncoderText, WordText
from gradbook.features.schema import Feature
from gradbook.networks.assembly import penalize_the_rest
from gradbook.networks.bert import bert
from gradbook.networks.catalog import sequence_width
from gradbook.networks.encoders import embedding, in_context, word_vectors
from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.pretrained import FEATURES
from gradbook.nn.layers.padding import PickSteps, RealSteps

LETTER_WIDTH = 32
LETTERS_SEEN = 4  # at a time, which is enough for most suffixes


def tagger(features: Sequence[Feature], tags: int, parts: Parts, architecture: str) -> keras.Model:
    """From the arrays of `TaggedWords` to logits of (batch, words, tags)."""
    text, letters = features[:2]
    inputs = {f.name: keras.Input((None, *f.shape[1:]), dtype=f.dtype, name=f.name) for f in features}
    tokens = inputs[text.name]
    keep = RealSteps()(tokens)
    if isinstance(text, EncoderText):  # it spells for itself, and a word's first subword speaks for it
        del inputs[letters.name]
        x = keras.layers.Identity(name=text.name + FEATURES)(bert(tokens, keep, parts.model))
        x = PickSteps()([x, inputs["starts"]])
    else:
        if isinstance(text, WordText):
            x = word_vectors(tokens, parts, text.words)
        else:
            x = embedding(tokens, text.vocabulary[0], sequence_width(parts.model))
        x = keras.layers.Concatenate()([x, _spelling(inputs[letters.name], letters, parts)])
        x = in_context(parts.dropout(x), keep, parts, architecture)
    model = keras.Model(inputs, parts.head(parts.dropout(x), tags, "tags"), name="network")
    penalize_the_rest(model, parts)
    return model


def _spelling(letters: Tensor, feature: Feature, parts: Parts) -> Tensor:
    """(batch, words, letters) to (batch, words, width): how well each filter fits anywhere in the word."""
    width = sequence_width(parts.model)
    x = embedding(letters, feature.vocabulary[0], LETTER_WIDTH)
    x = keras.layers.Conv2D(width, (1, LETTERS_SEEN), **parts.kernel_options())(x)
    x = keras.layers.MaxPool2D((1, x.shape[2]))(x)
    return parts.activate(keras.layers.Reshape((-1, width))(x))
