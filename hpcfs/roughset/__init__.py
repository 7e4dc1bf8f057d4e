"""Neighborhood rough sets: positive regions, reduction and updates."""
