# MiniLM reads a text and its knowledge together, with no trees and no transport, and all of it learns.
# Name the data:
#   rct-jax train --config pair --data.name toxigen --data.dir $DATA/toxigen --data.knowledge shipped
base: fast
model:
  variant: pair
train:
  epochs: 2
  frozen_layers: null
  learning_rate: 1e-4
