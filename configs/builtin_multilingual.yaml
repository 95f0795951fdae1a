# The built-in detector's model for languages other than English. `python -m tools.recipe $DATA` trains it again,
# and these are also the settings that it is trained further with:
#   rct-jax train --train.init-from builtin:multilingual --data.train rows.csv
# docs/builtin.md has its scores, and docs/reference/builtin.md its data.
model:
  encoder: sentence-transformers/paraphrase-multilingual-mpnet-base-v2@4328cf26390c98c5e3c738b4460a05b95f4911f5
  variant: cls
  adapter_rank: 16
  head_width: 128
  head_dropout: 0.1
  encoder_dropout: 0.0
train:
  epochs: 5
  learning_rate: 1e-4
  head_learning_rate: 2e-3
  frozen_layers: 3
