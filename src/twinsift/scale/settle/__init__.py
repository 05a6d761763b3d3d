"""From links to the table and the pairs, by the in-memory code."""
