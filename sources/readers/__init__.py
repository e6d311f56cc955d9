"""From a table or a page to items."""
