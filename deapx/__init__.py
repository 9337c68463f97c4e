"""deapx."""
