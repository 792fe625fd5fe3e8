"""What subscribers receive: products, the status and the description, with their schemas."""
