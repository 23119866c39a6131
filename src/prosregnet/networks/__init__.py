"""Torch modules, their weights, and the choice of device."""
