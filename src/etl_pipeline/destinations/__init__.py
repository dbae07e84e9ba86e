"""Where rows go after the target has committed them."""
