task: verification
data: {source: files, path: data/raw, image_size: 20}
split: {dev: 0.3, test: 0, train_dev: 0}
augment: {distortion: 0.2}
model: {architecture: convnet, channels: [32, 64, 64], units: [], dropout: 0}
train: {epochs: 10, batch_size: 64, learning_rate: 0.004, patience: null}
evaluate: {metric: one_shot_accuracy}

study:
  claim: >-
    Triplets drawn at random are soon nearly all easy, and teach nothing more. Mined triplets give a
    better embedding in as many steps.
  alone: true
  seeds: 3
  arms:
    random: {train.mining: random}
    semi-hard: {train.mining: semi_hard}
    hard: {train.mining: hard}
  expect:
    - {arm: random, below: [semi-hard, hard]}
    - {arm: random, below: 0.15, measure: last_active_share}
