"""Text becomes typed values: names, spellings, types and formulas. No module here reads or writes."""
