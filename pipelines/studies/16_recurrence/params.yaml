data: {source: sample, sample: recall}
split: {dev: 0.2, test: 0, train_dev: 0}
model: {architecture: rnn, embedding: 32, pooling: last, dropout: 0, normalization: none}
train: {epochs: 6, batch_size: 64, learning_rate: 0.01, patience: null, precision: float32}

study:
  claim: >-
    A GRU or an LSTM carries the first word of a text to its end, 15 or 40 words on, better than a plain
    RNN does. Clipping cures exploding gradients, and does nothing for vanishing ones.
  alone: true
  seeds: 3
  arms:
    RNN at 15: {data.text_length: 15}
    GRU at 15: {data.text_length: 15, model.architecture: gru}
    LSTM at 15: {data.text_length: 15, model.architecture: lstm}
    RNN at 40: {}
    GRU at 40: {model.architecture: gru}
    LSTM at 40: {model.architecture: lstm}
    LSTM at 40, clipped: {model.architecture: lstm, train.clip_norm: 0.25}
    RNN by SGD: &sgd {data.text_length: 15, train.optimizer: sgd, train.momentum: 0, train.learning_rate: 1}
    RNN by SGD, clipped: {<<: *sgd, train.clip_norm: 0.25}
  expect:
    - {arm: RNN at 15, below: [GRU at 15, LSTM at 15]}
    - {arm: RNN at 40, below: [GRU at 40, LSTM at 40]}
    - {arm: "RNN by SGD, clipped", beats: RNN by SGD}
    - {arm: "LSTM at 40, clipped", matches: LSTM at 40, by: 0.1}
