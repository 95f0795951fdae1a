# The built-in detector's English model: adapters and heads over a small encoder. `python -m tools.recipe $DATA` trains it again,
# and these are also the settings that it is trained further with:
#   rct-jax train --train.init-from builtin --data.train rows.csv
# docs/builtin.md has its scores, and docs/reference/builtin.md its data.
model:
  encoder: intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
  encoder_layers: 9
  variant: cls
  adapter_rank: 32
  head_width: 128
  head_dropout: 0.1
  encoder_dropout: 0.0
train:
  epochs: 5
  learning_rate: 2e-4
  head_learning_rate: 2e-3
  frozen_layers: 2
