task: word_embedding        # what is learnt; `gradbook init --help` lists the tasks
seed: 0                     # initialization, order, dropout, augmentation; never the split

# Where the examples are, and what they mean
data:
  source: files             # sample (5,000 MNIST digits), tfds or files
  path: data/raw            # a file or folder, or the name of a TFDS data set
  vocabulary: 300000        # the most subwords to learn
  min_word_count: 5         # rarer words get no vector

# How examples are set aside from training
split:
  seed: 0                   # another value draws another split
  dev: 0.005                # share that chooses between models
  test: 0.005               # share that scores the final model
  train_dev: 0.0            # share of training data held out, to tell variance from mismatch

# Random changes to training examples
augment: {}

# The network
model:
  architecture: skip_gram   # auto, linear, mlp, convnet, quicknet, lenet5, alexnet, vgg, inception, resnet, tabm, ngrams, audionet, average, convolution, rnn, gru, lstm, birnn, bigru, bilstm, transformer, or module:name
  embedding: 100            # width of each column's or subword's vector
  pretrained: null          # a timm ResNet or a BERT, by its Hugging Face name or as a folder; word vectors; or earlier models

# How it learns
train:
  epochs: 5                 # passes over the training set
  batch_size: 64            # examples per step
  optimizer: adagrad        # adamw, adam, sgd, nesterov, rmsprop, adagrad or muon
  learning_rate: 0.2        # the peak of the schedule
  momentum: 0.9             # for Adam, β1; 0 gives plain SGD
  weight_decay: 0.0         # decoupled, on kernels only
  schedule: linear          # cosine, linear, one_cycle, exponential, step, inverse_time, cyclical or constant
  warmup: 0.0               # share of the steps over which the rate rises from zero
  patience: null            # stop after this many epochs without a gain on dev; null never stops
  runs: 1                   # seeds to train; scores are their mean
  precision: float32        # auto, float32, bfloat16 or float16; weights are always float32
  device: auto              # auto, cpu or gpu
  window: 5                 # a word predicts up to this many words on each side
  negative_samples: 5       # noise words for each real pair
  subsampling: 0.001        # words above about this share of the text are often skipped; 0 keeps all

# How it is judged
evaluate:
  metric: loss              # the one score to optimize, or module:name
  human_error: null         # the error that people make on this task, if known
  test: false               # score the test set; turn on once the recipe is frozen
