"""Stories: the groups of duplicates that report one event."""
