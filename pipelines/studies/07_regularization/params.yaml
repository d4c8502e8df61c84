data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [128]}
train: {epochs: 20, examples: 500, batch_size: 32, learning_rate: 0.003, weight_decay: 0, patience: null, precision: float32}
evaluate: {metric: loss}  # what early stopping watches

study:
  claim: >-
    Dropout, weight decay, augmentation and early stopping each narrow the gap between train and dev of a
    large network on 500 examples, and hurt a small one that underfits.
  alone: true
  seeds: 10
  arms:
    plain: {}
    dropout: {model.dropout: 0.7}
    weight decay: {train.weight_decay: 5}
    augmentation: {augment.shift: 2}
    early stopping: {train.patience: 0}
    small: &small {model.units: [4], train.examples: null, train.epochs: 8, train.batch_size: 64}
    small, dropout: {<<: *small, model.dropout: 0.7}
    small, weight decay: {<<: *small, train.weight_decay: 5}
    small, augmentation: {<<: *small, augment.shift: 2}
    small, early stopping: {<<: *small, train.patience: 0}
  expect:
    - {arm: plain, above: [dropout, weight decay, augmentation, early stopping], measure: gap}
    - arm: small
      beats: ["small, dropout", "small, weight decay", "small, augmentation", "small, early stopping"]
  show: []
