"""Questions that take many measurements."""
