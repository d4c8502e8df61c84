data: {source: sample, image_size: 14}
split: {dev: 0.3, test: 0, train_dev: 0}
augment: {shift: 1}
model: {architecture: mlp, dropout: 0}
train: {epochs: 12, batch_size: 64, patience: null, precision: float32}

study:
  claim: >-
    With the same number of parameters, a deeper and narrower network beats a shallow and wide one.
  alone: true
  seeds: 5
  tune:
    train.learning_rate: {choices: [0.005, 0.02]}
  arms:
    1 layer of 190: {model.units: [190]}
    3 layers of 96: {model.units: [96, 96, 96]}
    8 layers of 60: {model.units: [60, 60, 60, 60, 60, 60, 60, 60]}
  expect:
    - {arm: 1 layer of 190, below: [3 layers of 96, 8 layers of 60]}
