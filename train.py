"""The same as `rct-jax train`."""

import sys

from rct_jax.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
