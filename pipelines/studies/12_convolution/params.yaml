data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {dropout: 0}
train: {epochs: 4, batch_size: 64, patience: null}

study:
  claim: >-
    On images, a convolutional network beats an MLP with as many parameters.
  alone: true
  seeds: 3
  tune:
    train.learning_rate: {choices: [0.003, 0.015]}
  arms:
    MLP: {model.architecture: mlp, model.units: [25]}
    convolutional: {model.architecture: convnet, model.channels: [16, 32], model.units: []}
  expect:
    - {arm: convolutional, beats: MLP}
