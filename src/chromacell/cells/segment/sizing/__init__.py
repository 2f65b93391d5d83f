"""What holds for a job: how large its objects are, and what is typical of them."""
