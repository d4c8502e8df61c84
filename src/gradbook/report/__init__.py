"""Draws what the stages wrote."""
