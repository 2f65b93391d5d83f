"""What an image looks like where there is nothing: its fill, its light and its noise."""
