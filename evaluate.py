"""The same as `rct-jax evaluate`."""

import sys

from rct_jax.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
