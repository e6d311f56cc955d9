"""The figures of `infer`, `coincidence` and `reproduce`."""
