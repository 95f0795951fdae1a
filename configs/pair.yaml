# MiniLM reads a text and its knowledge together, with no trees and no transport, and all of it learns.
# With a strong LLM's knowledge it leads fast on dev. Name the data:
#   rct-jax train --config pair --data.name toxigen_explained --data.dir $DATA/toxigen
# docs/results.md has the comparison.
base: fast
model:
  variant: pair
train:
  epochs: 2
  frozen_layers: null
  learning_rate: 1e-4
