"""The weekly pack: what changed, where and when, for the city and each district."""
