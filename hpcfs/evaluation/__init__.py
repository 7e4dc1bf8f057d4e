"""Metrics, comparing criteria and choosing k, all in memory."""
