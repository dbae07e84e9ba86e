"""The Parquet lake: its layout, writing a batch's files, and moving them to where they should be."""
