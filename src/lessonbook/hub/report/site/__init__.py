"""The static site: the published lessons, for people who have installed nothing.

`published` reads what may be shown, `addresses` names the files, `pages` and `search_index` make
them, and `folder` puts them on disk. `build` does all of that in turn.
"""
