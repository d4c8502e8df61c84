data: {source: sample}
split: {dev: 0.3, test: 0, train_dev: 0}
model: {architecture: mlp, dropout: 0, normalization: none, units: [64]}
train: {epochs: 8, batch_size: 16, learning_rate: 0.01, weight_decay: 0, warmup: 0, schedule: constant, patience: null, precision: float32}

study:
  claim: >-
    From a rate that is high enough to be noisy, every decaying schedule ends better than a constant one,
    and growing the batch does what decaying the rate does.
  alone: true
  seeds: 5
  arms:
    constant: {}
    step: {train.schedule: step}
    exponential: {train.schedule: exponential}
    inverse time: {train.schedule: inverse_time}
    cosine: {train.schedule: cosine}
    growing batch: {train.batch_growth: 32}
  expect:
    - {arm: constant, below: [step, exponential, inverse time, cosine, growing batch]}
    - {arm: growing batch, matches: exponential, by: 0.015}
