"""Puts answers into words and prints them: as text, Markdown, JSON, CSV or Parquet. analysis/ works them out."""
