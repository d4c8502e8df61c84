data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none}
train: {epochs: 8, batch_size: 64, patience: null, precision: float32}

study:
  claim: >-
    A hidden layer with a nonlinearity beats any stack of linear layers.
  alone: true
  seeds: 5
  tune:
    train.learning_rate: {choices: [0.001, 0.005]}
  arms:
    no hidden layer: {model.units: []}
    one linear layer: {model.units: [128], model.activation: linear, model.initializer: lecun}
    three linear layers: {model.units: [128, 128, 128], model.activation: linear, model.initializer: lecun}
    one ReLU layer: {model.units: [128]}
  expect:
    - {arm: one ReLU layer, beats: [no hidden layer, one linear layer, three linear layers]}
    - {arm: three linear layers, matches: no hidden layer, by: 0.02}
