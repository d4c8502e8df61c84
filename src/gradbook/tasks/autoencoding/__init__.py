"""Squeezing images or rows into short codes, with no labels, and finding the examples that do not fit."""
