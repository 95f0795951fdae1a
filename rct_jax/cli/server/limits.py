"""The server's limits. docs/reference/http-api.md states them."""

BODY_BYTES = 16 * 2**20
"""The largest body of a request. It holds Google's largest batch of comments of 16 KB each."""
BODY_SECONDS = 120
"""The time in which a request's body must arrive, and for which a client may leave its answer unread."""
TEXTS = 10_000
"""The most texts in a request to /predict."""
BATCHED_TEXTS = 100_000
"""The most comments and spans in a request to /batch."""
BATCHED_CALLS = 1000
"""The most calls in a request to /batch, which is the limit of Google's own clients."""
REQUESTS_IN_HAND = 512
"""The most requests that are being read, queued or scored at one time."""
BYTES_IN_HAND = 16 * BODY_BYTES
"""The most bytes in the bodies of those requests together."""
BATCHES_AHEAD = 128
"""The most batches of other requests' texts that a new request may have to wait for."""
