"""The review queue, the quality page and the batch page."""
