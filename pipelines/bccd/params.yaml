task: detection             # what is learnt; `gradbook init --help` lists the tasks
seed: 0                     # initialization, order, dropout, augmentation; never the split

# Where the examples are, and what they mean
data:
  source: files             # sample (5,000 MNIST digits), tfds or files
  path: data/raw            # a file or folder, or the name of a TFDS data set
  image_size: [192, 256]    # images are resized to this side, or [height, width]
  image_channels: 3         # 1 for grey, 3 for colour

# How examples are set aside from training
split:
  seed: 0                   # another value draws another split
  dev: 0.2                  # share that chooses between models
  test: 0.2                 # share that scores the final model
  train_dev: 0.0            # share of training data held out, to tell variance from mismatch
  group: null               # a column or file-name pattern whose values stay on one side

# Random changes to training examples
augment:
  shift: 24                 # move images by up to this many pixels
  flip: false               # mirror images left to right; wrong for digits and text
  colour: 0.15              # vary brightness and contrast by up to this share
  rescale: 0.25             # enlarge or shrink images and boxes by up to this share

# The network
model:
  dropout: 0.0              # share of hidden units dropped while training
  normalization: batch      # batch, layer, instance, group or none
  initializer: he           # he, xavier or lecun; add _uniform for the uniform form
  pretrained: timm/resnet18.a1_in1k  # a timm ResNet or a BERT, by its Hugging Face name or as a folder; word vectors; or earlier models
  trim: true                # leave off its last blocks, which are the most bound to its old classes
  fine_tune: 5              # how many of its last blocks or layers learn, or all; 0 freezes it

# How it learns
train:
  epochs: 20                # passes over the training set
  batch_size: 8             # examples per step
  optimizer: adamw          # adamw, adam, sgd, nesterov, rmsprop, adagrad or muon
  learning_rate: 0.004      # the peak of the schedule
  momentum: 0.9             # for Adam, β1; 0 gives plain SGD
  weight_decay: 0.05        # decoupled, on kernels only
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
  metric: map50             # the one score to optimize, or module:name
  human_error: null         # the error that people make on this task, if known
  test: false               # score the test set; turn on once the recipe is frozen
