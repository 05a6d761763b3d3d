"""From the input's text columns to words and facts."""
