data:
  name: sample
tasks:
- toxic
- target
model:
  encoder: TINY_ENCODER
  variant: no_tree
  max_length: 40
  head_width: 7
train:
  epochs: 1
  learning_rate: 0.005
  log_every: 1
