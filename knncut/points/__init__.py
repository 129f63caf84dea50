"""From whatever users bring to distinct rows of finite numbers in a canonical order."""
