"""An index behind HTTP, a Redis Stream and a feed poller. `server.serve` puts them together."""
