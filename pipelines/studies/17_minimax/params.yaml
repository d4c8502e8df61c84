task: generation
data: {source: sample, image_size: 16}
split: {dev: 0.2, test: 0, train_dev: 0}
model: {channels: [32, 16], discriminator_channels: [16, 32], conditional: false}
train:
  epochs: 2
  passes: 3
  batch_size: 64
  optimizer: adam
  learning_rate: 0.005
  momentum: 0.5
  weight_decay: 0
  schedule: linear
  generator_average: 0.9
  patience: null

study:
  claim: >-
    The non-saturating loss makes better samples than the minimax loss, above all against a discriminator
    that learns fast.
  alone: true
  seeds: 3
  arms:
    minimax: {train.adversarial_loss: minimax}
    non-saturating: {}
  across: {train.discriminator_rate: [0.2, 2]}
  expect:
    - {arm: non-saturating @ 0.2, beats: minimax @ 0.2}
    - {arm: non-saturating @ 2, beats: minimax @ 2}
  show: []
