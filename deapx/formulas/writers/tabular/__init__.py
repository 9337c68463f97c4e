"""What the languages that work on a table's rows share, such as SQL and spreadsheet formulas.

`outputs` turns a whole model into a graph of a few `nodes`, with the help of `features` and
`arithmetic`. `spelling` writes that graph with the templates that a language supplies.
"""
