task: language_model        # what is learnt; `gradbook init --help` lists the tasks
seed: 0                     # initialization, order, dropout, augmentation; never the split

# Where the examples are, and what they mean
data:
  source: files             # sample (5,000 MNIST digits), tfds or files
  path: data/raw            # a file or folder, or the name of a TFDS data set
  text_length: 128          # subwords kept of each text
  token_kind: characters    # what a language model predicts: characters or subwords

# How examples are set aside from training
split:
  seed: 0                   # another value draws another split
  dev: 0.05                 # share that chooses between models
  test: 0.05                # share that scores the final model
  train_dev: 0.02           # share of training data held out, to tell variance from mismatch

# Random changes to training examples
augment:
  recut: true               # cut the text into passages at other places in each epoch

# The network
model:
  architecture: transformer  # auto, linear, mlp, convnet, quicknet, lenet5, alexnet, vgg, inception, resnet, tabm, ngrams, audionet, average, convolution, rnn, gru, lstm, birnn, bigru, bilstm, transformer, or module:name
  depth: 3                  # layers of a sequence network, or of each stage of vgg, inception or resnet
  embedding: 128            # width of each column's or subword's vector
  dropout: 0.0              # share of hidden units dropped while training
  pretrained: null          # a timm ResNet or a BERT, by its Hugging Face name or as a folder; word vectors; or earlier models
  token_ngrams: 3           # runs of up to this many tokens get a vector of their own

# How it learns
train:
  epochs: 4                 # passes over the training set
  batch_size: 16            # examples per step
  optimizer: muon           # adamw, adam, sgd, nesterov, rmsprop, adagrad or muon
  learning_rate: 0.01       # the peak of the schedule
  momentum: 0.9             # for Adam, β1; 0 gives plain SGD
  weight_decay: 0.3         # decoupled, on kernels only
  schedule: linear          # cosine, linear, one_cycle, exponential, step, inverse_time, cyclical or constant
  warmup: 0.03              # share of the steps over which the rate rises from zero
  patience: 4               # stop after this many epochs without a gain on dev; null never stops
  runs: 1                   # seeds to train; scores are their mean
  precision: auto           # auto, float32, bfloat16 or float16; weights are always float32
  device: auto              # auto, cpu or gpu

# How it is judged
evaluate:
  metric: loss              # the one score to optimize, or module:name
  human_error: null         # the error that people make on this task, if known
  test: false               # score the test set; turn on once the recipe is frozen
