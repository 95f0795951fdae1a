"""Runs several commands in one process of a job, with the CPU's collectives bound to loopback."""

import json
import sys
from functools import partial

from jax._src.lib import _jax

from rct_jax.cli.main import main

_jax.make_gloo_tcp_collectives = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
sys.exit(max(main(command) for command in json.loads(sys.argv[1])))
