data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: convnet, channels: [16, 32], units: []}
train: {epochs: 3, batch_size: 64, patience: null}

study:
  claim: >-
    A network tolerates random wrong labels in training: it loses far less accuracy on dev than the share
    of labels that are wrong.
  alone: true
  seeds: 3
  arms:
    network: {}
  across: {study.label_noise: [0, 0.1, 0.3, 0.6]}
  expect:
    - {arm: network @ 0.1, matches: network @ 0, by: 0.03}
    - {arm: network @ 0.3, matches: network @ 0, by: 0.1}
    - {arm: network @ 0.6, above: 0.7}
