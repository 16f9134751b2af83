"""A railway as people see it: messages, tables, text maps and the page's view."""
