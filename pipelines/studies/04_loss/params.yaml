data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [64]}
train: {epochs: 3, batch_size: 64, optimizer: sgd, momentum: 0, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    A classifier learns better from cross-entropy than from squared error, above all when it starts out
    confidently wrong, as it does from large weights.
  alone: true
  seeds: 5
  tune:
    train.learning_rate: {choices: [0.1, 0.3, 1]}
  arms:
    cross-entropy: {}
    squared error: {train.loss: brier, study.tune: {train.learning_rate: {choices: [0.3, 1, 3]}}}
  across: {model.initializer_scale: [1, 4]}
  expect:
    - {arm: cross-entropy @ 1, beats: squared error @ 1}
    - {arm: cross-entropy @ 4, beats: squared error @ 4}
