"""Reading, labelling, tokenising and batching rows."""
