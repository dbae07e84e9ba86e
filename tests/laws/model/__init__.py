"""What the docs say that a source does, in plain Python. It imports nothing of the product."""
