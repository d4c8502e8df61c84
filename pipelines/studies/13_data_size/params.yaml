data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {dropout: 0}
train: {epochs: 8, batch_size: 32, learning_rate: 0.005, patience: null}

study:
  claim: >-
    Every model gains from more data, but a linear model levels off, while boosted trees and networks pull
    away from it.
  alone: true
  seeds: 3
  arms:
    linear: {study.baseline: linear}
    boosted trees: {study.baseline: boosted}
    MLP: {model.architecture: mlp, model.units: [128]}
    convolutional: {model.architecture: convnet, model.channels: [16, 32], model.units: []}
  across: {train.examples: [140, 700, 3500]}
  expect:
    - {arm: linear @ 3500, beats: linear @ 140}
    - {arm: linear @ 3500, below: [boosted trees @ 3500, MLP @ 3500, convolutional @ 3500]}
    - {arm: linear @ 140, matches: MLP @ 140, by: 0.04}
  show: []
