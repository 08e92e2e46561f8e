"""Answers for people: text, Markdown, charts and the report. These read tables and views only."""
