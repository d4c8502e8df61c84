data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, units: [64, 64, 64, 64]}
train: {epochs: 3, batch_size: 64, learning_rate: 0.1, optimizer: sgd, momentum: 0, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    Batch norm allows larger rates and forgives a poor initialization. With batches of 2 to 4, group norm
    wins.
  alone: true
  seeds: 3
  arms:
    plain: {model.normalization: none}
    batch norm: {}
    plain, high rate: {model.normalization: none, train.learning_rate: 2}
    batch norm, high rate: {train.learning_rate: 2}
    plain, small weights: {model.normalization: none, model.initializer_scale: 0.1}
    batch norm, small weights: {model.initializer_scale: 0.1}
    batch norm, batches of 2: &two
      {train.batch_size: 2, train.epochs: 1, study.tune: {train.learning_rate: {choices: [0.01, 0.04]}}}
    group norm, batches of 2: {<<: *two, model.normalization: group}
    batch norm, batches of 4: {<<: *two, train.batch_size: 4}
    group norm, batches of 4: {<<: *two, train.batch_size: 4, model.normalization: group}
  expect:
    - {arm: "batch norm, high rate", beats: "plain, high rate"}
    - {arm: "batch norm, small weights", beats: "plain, small weights"}
    - {arm: "group norm, batches of 2", beats: "batch norm, batches of 2"}
    - {arm: "group norm, batches of 4", beats: "batch norm, batches of 4"}
  show: []
