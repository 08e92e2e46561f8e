"""Answers for people, as text, Markdown and JSON. These read tables and views only."""
