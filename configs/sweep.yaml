# fast without its trees and transport, which makes each trial cheaper. Name the data:
#   rct-jax sweep --config sweep --space space.yaml --trials 16 --out sweeps/rates --data.train rows.csv
# To search over the trees or the transport, use fast. docs/results.md compares the two.
base: fast
model:
  variant: no_tree
