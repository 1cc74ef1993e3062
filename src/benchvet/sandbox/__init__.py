"""Images, and the sandboxes that run them."""
