# The presets of the first release, whose runs, sweeps and tables kept no copy of their own. Never change them.
fast: &fast
  model:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    width: 128
    heads: 2
    blocks: 1
    share_tree: true
    head_width: 128
    tree_dropout: 0.1
    conv_dropout: 0.1
    head_dropout: 0.1
  train: &train
    epochs: 3
    learning_rate: 1.0e-4
    tree_learning_rate: 5.0e-4
demo:
  <<: *fast
  data:
    name: sample
  train:
    <<: *train
    epochs: 8
paper:
  train:
    micro_batches: 2
