"""Working the quarantine: edits, sheets, replays, and orphans whose parents have come."""
