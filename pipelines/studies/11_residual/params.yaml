data: {source: sample, image_size: 8}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: resnet, channels: [16], dropout: 0}
train: {epochs: 4, batch_size: 64, learning_rate: 0.01, patience: null}

study:
  claim: >-
    A deeper plain network trains worse, even on its own training examples, and a deeper residual network
    does not.
  alone: true
  seeds: 3
  arms:
    plain: {model.skip_connections: false}
    residual: {}
  across: {model.depth: [2, 14]}  # blocks of two convolutions
  expect:
    - {arm: plain @ 14, above: plain @ 2, measure: train_loss}
    - {arm: residual @ 14, below: residual @ 2, measure: train_loss}
  show: [training_curves]
