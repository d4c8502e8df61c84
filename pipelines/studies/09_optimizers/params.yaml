data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [64, 64]}
train: {epochs: 5, batch_size: 256, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    In a fixed number of steps, momentum, Nesterov's momentum, RMSProp and Adam all bring the training
    loss lower than plain SGD does, each at its own best rate.
  alone: true
  seeds: 5
  tune:
    train.learning_rate: {choices: [0.03, 0.1, 0.3]}
  arms:
    SGD: {train.optimizer: sgd, train.momentum: 0, study.tune: {train.learning_rate: {choices: [0.1, 0.3, 1]}}}
    momentum: {train.optimizer: sgd}
    Nesterov: {train.optimizer: nesterov}
    RMSProp: {train.optimizer: rmsprop, study.tune: &low {train.learning_rate: {choices: [0.003, 0.01, 0.03]}}}
    Adam: {train.optimizer: adam, study.tune: *low}
  expect:
    - {arm: SGD, above: [momentum, Nesterov, RMSProp, Adam], measure: train_loss}
  show: [training_curves]
