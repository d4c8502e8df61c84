data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [64]}
train: {epochs: 6, batch_size: 64, learning_rate: 0.1, optimizer: sgd, momentum: 0, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    L1 drives weights to exactly zero, and L2 does not. Under SGD, L2 is weight decay: λ/n Σw² matches a
    decay of 2λ/n. Under Adam it is not.
  alone: true
  seeds: 5
  arms:
    L1: {train.l1: 35, train.proximal: true}
    L2: {train.l2: 35}  # with n = 3,500, a decay of 0.02
    decay: {train.weight_decay: 0.02}
    Adam with L2: &adam {train.optimizer: adam, train.momentum: 0.9, train.learning_rate: 0.003, train.l2: 35}
    AdamW: {<<: *adam, train.optimizer: adamw, train.l2: 0, train.weight_decay: 0.02}
  expect:
    - {arm: L1, above: 0.5, measure: zeros}
    - {arm: L2, below: 0.001, measure: zeros}
    - {arm: L2, matches: decay, by: 0.5, measure: weight_norm}
    - {arm: Adam with L2, below: AdamW, by: 0.5, measure: weight_norm}
  show: []
