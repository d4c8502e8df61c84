data: {source: files, path: data/raw, image_size: 64}
split: {dev: 0.4, test: 0, train_dev: 0}
train: {epochs: 15, batch_size: 16, patience: null}

study:
  claim: >-
    On a few hundred photos, a frozen pretrained network beats one trained from scratch, and with a fifth
    of the labels it still does.
  alone: true
  seeds: 3
  arms:
    from scratch:
      model.architecture: convnet
      model.units: []
      model.channels: [16, 32, 64, 64]
      augment: {flip: true, shift: 4}
    transfer: {model.pretrained: timm/resnet18.a1_in1k, model.dropout: 0, data.image_size: 128}
  across: {train.examples: [60, 300]}
  expect:
    - {arm: transfer @ 60, beats: [from scratch @ 60, from scratch @ 300]}
    - {arm: transfer @ 300, beats: from scratch @ 300}
  show: []
