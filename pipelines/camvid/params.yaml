task: segmentation          # what is learnt; `gradbook init --help` lists the tasks
seed: 0                     # initialization, order, dropout, augmentation; never the split

# Where the examples are, and what they mean
data:
  source: files             # sample (5,000 MNIST digits), tfds or files
  path: data/raw            # a file or folder, or the name of a TFDS data set
  target: null              # the column or columns to predict
  image_size: null          # images are resized to this side, or [height, width]
  ignore_label: 11          # mask values or '#rrggbb' colours that are no class; [] for none, null guesses
  mask_classes:             # a name for each mask value or colour; values of one name are one class
    0: sky
    1: building
    2: pole
    3: road
    4: pavement
    5: tree
    6: sign
    7: fence
    8: car
    9: pedestrian
    10: bicyclist

# How examples are set aside from training
split:
  seed: 0                   # another value draws another split
  dev: 0.2                  # share that chooses between models
  test: 0.2                 # share that scores the final model
  train_dev: 0.0            # share of training data held out, to tell variance from mismatch
  group: null               # a column or file-name pattern whose values stay on one side

# Random changes to training examples
augment:
  shift: 0                  # move images by up to this many pixels
  flip: true                # mirror images left to right; wrong for digits and text
  colour: 0.15              # vary brightness and contrast by up to this share

# The network
model:
  architecture: auto        # auto, linear, mlp, convnet, quicknet, lenet5, alexnet, vgg, inception, resnet, tabm, ngrams, audionet, average, convolution, rnn, gru, lstm, birnn, bigru, bilstm, transformer, or module:name
  dropout: 0.0              # share of hidden units dropped while training
  normalization: batch      # batch, layer, instance, group or none
  initializer: he           # he, xavier or lecun; add _uniform for the uniform form
  pretrained: timm/resnet18.a1_in1k  # a timm ResNet or a BERT, by its Hugging Face name or as a folder; word vectors; or earlier models
  fine_tune: all            # how many of its last blocks or layers learn, or all; 0 freezes it
  fine_tune_rate: 0.15      # their share of train.learning_rate
  freeze_statistics: false  # keep batch norm's running statistics as they are; null keeps pretrained ones
  tile: 160                 # side of the pieces that training cuts; prediction takes twice that

# How it learns
train:
  epochs: 16                # passes over the training set
  batch_size: 4             # examples per step
  optimizer: adamw          # adamw, adam, sgd, nesterov, rmsprop, adagrad or muon
  learning_rate: 0.02       # the peak of the schedule
  momentum: 0.9             # for Adam, β1; 0 gives plain SGD
  weight_decay: 0.01        # decoupled, on kernels only
  l1: 0.0                   # λ of the penalty λ/n Σ|w| in the loss
  l2: 0.0                   # λ of the penalty λ/n Σw² in the loss
  schedule: linear          # cosine, linear, one_cycle, exponential, step, inverse_time, cyclical or constant
  warmup: 0.1               # share of the steps over which the rate rises from zero
  patience: null            # stop after this many epochs without a gain on dev; null never stops
  runs: 1                   # seeds to train; scores are their mean
  precision: auto           # auto, float32, bfloat16 or float16; weights are always float32
  device: auto              # auto, cpu or gpu

# How it is judged
evaluate:
  metric: mean_iou          # the one score to optimize, or module:name
  human_error: null         # the error that people make on this task, if known
  test: false               # score the test set; turn on once the recipe is frozen
