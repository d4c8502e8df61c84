"""Telling whether two images show the same person or thing, for identities never trained on."""
