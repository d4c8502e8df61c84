"""Generating images with a GAN, and judging them."""
