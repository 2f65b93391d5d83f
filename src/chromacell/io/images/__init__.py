"""Finding the images among files, and opening them."""
