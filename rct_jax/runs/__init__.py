"""The run folder: what a run is, its chosen weights, and the checkpoints that training resumes from."""
