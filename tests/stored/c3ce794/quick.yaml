base: demo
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
  frozen_layers: null
  log_every: 1
runtime:
  dtype: float32
