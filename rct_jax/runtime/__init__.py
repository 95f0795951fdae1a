"""Devices, processes and their precision; progress and logs of metrics."""
