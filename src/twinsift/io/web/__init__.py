"""Web pages, feeds and archives, from files or over HTTP. These need the `web` extra."""
