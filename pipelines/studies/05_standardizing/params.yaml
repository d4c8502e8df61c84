data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [128, 64]}
train: {epochs: 5, batch_size: 64, optimizer: sgd, momentum: 0, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    Standardized inputs train better than raw pixels from 0 to 255, even when each gets the rate that
    suits it.
  alone: true
  seeds: 5
  arms:
    raw:
      model.standardize: false
      study.tune: {train.learning_rate: {choices: [0.0001, 0.0003, 0.001, 0.003]}}
    standardized:
      study.tune: {train.learning_rate: {choices: [0.01, 0.03, 0.1, 0.3]}}
  expect:
    - {arm: standardized, beats: raw}
