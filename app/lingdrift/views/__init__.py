"""The built-in page and the HTML reports."""
