# The fast model on the bundled sample, which is model-written, model-labelled and no benchmark:
#   rct-jax train --config demo
base: fast
data:
  name: sample
train:
  epochs: 8
