"""The agency's settings, its projection and the revision counters."""
