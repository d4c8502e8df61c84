data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [64, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64]}
train: {epochs: 3, batch_size: 64, optimizer: sgd, momentum: 0, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    In a deep ReLU network, weights that start at zero, too small or too large fail to train, and He's
    variance does better than Xavier's.
  alone: true
  seeds: 5
  tune:
    train.learning_rate: {choices: [0.03, 0.1]}
  arms:
    zero: {model.initializer_scale: 0}
    too small: {model.initializer_scale: 0.1}
    too large: {model.initializer_scale: 2, study.tune: {train.learning_rate: {choices: [0.00001, 0.001]}}}
    Xavier: {model.initializer: xavier, study.tune: {train.learning_rate: {choices: [0.1, 0.3]}}}
    He: {}
  expect:
    - {arm: He, beats: [zero, too small, too large, Xavier]}
  show: [curves, activations]
