"""Which items could match, so that each component can be settled by itself."""
