# fast without its trees and transport: the cheapest form of it that stays within 1 F1 on dev. Name the data:
#   rct-jax sweep --config sweep --space space.yaml --trials 16 --out sweeps/rates --data.train rows.csv
# With strong knowledge use pair, and to search over the trees or the transport, fast.
# docs/results.md has the forms that were tried.
base: fast
model:
  variant: no_tree
