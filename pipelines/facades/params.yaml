task: image_translation     # what is learnt; `gradbook init --help` lists the tasks
seed: 0                     # initialization, order, dropout, augmentation; never the split

# Where the examples are, and what they mean
data:
  source: files             # sample (5,000 MNIST digits), tfds or files
  path: data/raw            # a file or folder, or the name of a TFDS data set
  image_size: 128           # images are resized to this side, or [height, width]
  input_side: right         # left or right, where pairs lie side by side; or text that only the inputs' paths hold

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

# The network
model:
  architecture: auto        # auto, linear, mlp, convnet, quicknet, lenet5, alexnet, vgg, inception, resnet, tabm, ngrams, audionet, average, convolution, rnn, gru, lstm, birnn, bigru, bilstm, transformer, or module:name
  dropout: 0.0              # share of hidden units dropped while training
  normalization: batch      # batch, layer, instance, group or none
  initializer: he           # he, xavier or lecun; add _uniform for the uniform form
  pretrained: null          # a timm ResNet or a BERT, by its Hugging Face name or as a folder; word vectors; or earlier models
  judge: timm/resnet18.a1_in1k  # whose features judge samples: trained, timm/resnet18.a1_in1k, or a folder of such weights

# How it learns
train:
  epochs: 10                # passes over the training set
  batch_size: 4             # examples per step
  optimizer: adamw          # adamw, adam, sgd, nesterov, rmsprop, adagrad or muon
  learning_rate: 0.003      # the peak of the schedule
  momentum: 0.5             # for Adam, β1; 0 gives plain SGD
  weight_decay: 0.01        # decoupled, on kernels only
  l1: 0.0                   # λ of the penalty λ/n Σ|w| in the loss
  l2: 0.0                   # λ of the penalty λ/n Σw² in the loss
  schedule: linear          # cosine, linear, one_cycle, exponential, step, inverse_time, cyclical or constant
  warmup: 0.02              # share of the steps over which the rate rises from zero
  patience: 10              # stop after this many epochs without a gain on dev; null never stops
  runs: 1                   # seeds to train; scores are their mean
  precision: auto           # auto, float32, bfloat16 or float16; weights are always float32
  device: auto              # auto, cpu or gpu
  discriminator_rate: 0.3   # the discriminator's multiple of train.learning_rate
  passes: 9                 # passes over the training set that count as one epoch

# How it is judged
evaluate:
  metric: frechet_distance  # the one score to optimize, or module:name
  human_error: null         # the error that people make on this task, if known
  test: false               # score the test set; turn on once the recipe is frozen
