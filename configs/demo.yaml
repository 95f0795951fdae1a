# The fast model on the bundled rows, which are model-written, model-labelled and no benchmark:
#   rct-jax train --config demo
base: fast
data:
  name: starter_explained
train:
  epochs: 4
  learning_rate: 2.5e-4  # So few rows give few steps.
