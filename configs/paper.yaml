# The sizes and rates of Kang and Qian (2024), with our readout; theirs is --model.readout mean.
# Name the data, and for Chinese an encoder:
#   rct-jax train --config paper --data.name toxicn --data.dir $DATA/toxicn --model.encoder google-bert/bert-base-chinese
# The paper's seeds are 42, 256, 2023, 223 and 165.
model:
  encoder: google-bert/bert-base-uncased
  max_length: 160
  width: null
  heads: 8
  blocks: 2
  share_tree: false
  level_pooling: sum  # The default is mean.
  alpha: 0.2  # The default is 1.
  tree_dropout: 0.3
  conv_dropout: 0.5
  head_dropout: 0.5
train:
  epochs: 40
  batch_size: 32
  micro_batches: 2  # Saves memory and changes no result. On a large GPU, use 1.
  learning_rate: 1e-5
  tree_learning_rate: 5e-5
  weight_decay: 0.01
  head_learning_rate: null  # The encoder's rate. The default is 5e-3.
  text_weight: 0  # The default is 1.
  seed: 42
