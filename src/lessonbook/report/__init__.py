"""The report, on whether the fleet still repeats its mistakes, and the site of its lessons.

`figures` measures. `sections` puts the figures into words, which the terminal
and the templates lay out. The one-page report and the `site` share one frame.
"""
