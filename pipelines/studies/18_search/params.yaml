data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [32]}
train: {epochs: 2, batch_size: 128, patience: null, precision: float32}

study:
  claim: >-
    With nine trials, where one of two settings matters far more, random search beats a grid. Rates must
    be drawn on a log scale.
  alone: true
  seeds: 4
  trials: 9
  arms:
    grid:
      study.tune:
        train.learning_rate: {choices: [0.00001, 0.003, 1]}
        train.weight_decay: {choices: [0.0001, 0.003, 0.1]}
    random, log scale:
      study.tune:
        train.learning_rate: {low: 0.00001, high: 1.0, scale: log}
        train.weight_decay: {low: 0.0001, high: 0.1, scale: log}
    random, linear scale:
      study.tune:
        train.learning_rate: {low: 0.00001, high: 1.0, scale: linear}
        train.weight_decay: {low: 0.0001, high: 0.1, scale: linear}
  expect:
    - {arm: "random, log scale", beats: [grid, "random, linear scale"]}
  show: []
