"""Diagnosis and comparison, from predictions alone."""
