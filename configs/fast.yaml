# A small English encoder, half frozen, under a lean tree. It is not the paper's model. Name the data:
#   rct-jax train --config fast --data.train rows.csv
# docs/results.md has its scores, and docs/performance.md its speed.
model:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  knowledge_layers: two_thirds  # So knowledge passes the frozen half, and one layer that learns.
  alpha: 4  # A good analysis says more of the label than its text does.
  width: 128
  heads: 2
  blocks: 1
  share_tree: true
  head_width: 128
  tree_dropout: 0.1
  conv_dropout: 0.1
  head_dropout: 0.1
train:
  epochs: 3
  frozen_layers: half
  learning_rate: 2e-4
  tree_learning_rate: 5e-4
runtime:
  dtype: auto
