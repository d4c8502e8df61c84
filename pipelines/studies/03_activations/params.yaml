data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [64, 64, 64, 64, 64, 64, 64, 64]}
train: {epochs: 4, batch_size: 64, learning_rate: 0.1, optimizer: sgd, momentum: 0, weight_decay: 0, patience: null, precision: float32}

study:
  claim: >-
    Gradients vanish on their way back through sigmoid layers, and not through tanh, ReLU or leaky ReLU.
    Each starts from the initializer that was derived for it.
  alone: true
  seeds: 5
  arms:
    sigmoid: {model.activation: sigmoid, model.initializer: xavier, study.tune: {train.learning_rate: {choices: [0.1, 1]}}}
    tanh: {model.activation: tanh, model.initializer: xavier}
    ReLU: {}
    leaky ReLU: {model.activation: leaky_relu}
  expect:
    - {arm: sigmoid, below: [tanh, ReLU, leaky ReLU], by: 2, measure: first_gradient}
    - {arm: ReLU, beats: sigmoid}
  show: [gradients, curves]
