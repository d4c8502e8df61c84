"""Predicting the next character or subword of plain text."""
