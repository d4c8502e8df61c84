"""Self-supervised pretraining on images: two views of each must find one another."""
