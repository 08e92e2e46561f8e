"""The two numbers that a store is checked against."""

# The layout on disk. A store with a higher number is refused untouched.
FORMAT = 1

# Raise this with any change that gives other rows for the same lines. Stores then offer `etl rebuild`.
PARSER_VERSION = 2
