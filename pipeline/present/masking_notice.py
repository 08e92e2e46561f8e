"""The warning that goes with text from a store whose secrets were masked by older rules."""

NOTICE = (
    "The store was masked by an older release, which misses secrets that this one finds. "
    "Run `etl rebuild` and `etl forget --purge` before you share anything from it."
)
