"""HTML pages for people: the quality report and Data Docs. Each is one file that needs no network."""
