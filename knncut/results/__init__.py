"""What a clustering gives back: a `Cut`, and what can be read from it or made of it."""
