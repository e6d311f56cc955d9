"""A distribution for each item, from what is known about it. `model` serves it, and `learning` fits it."""
