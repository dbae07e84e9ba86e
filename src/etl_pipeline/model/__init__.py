"""The values that pass between the other packages. Each module is imported by itself, as some need Polars."""
