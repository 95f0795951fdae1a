# fast as a sentence pair: the encoder reads a text and its knowledge together, with no trees and no transport.
# With a strong LLM's knowledge it leads fast on dev. Name the data:
#   rct-jax train --config pair --data.name toxigen_explained --data.dir $DATA/toxigen
# docs/results.md has the comparison.
base: fast
model:
  variant: pair
