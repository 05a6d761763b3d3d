"""Thresholds from labelled pairs. `pipeline` is the way in; `scope` imports nothing heavy."""
