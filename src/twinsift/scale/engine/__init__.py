"""Where tasks run, how much they may hold, and what they leave on disk."""
