"""Terminal tables, charts and the site."""
