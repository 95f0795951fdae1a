"""Sphinx's settings. `make docs` builds the site."""

project = "rct_jax"
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = project
html_show_copyright = False
