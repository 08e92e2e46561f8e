"""Reads issues, gists and attachments from github.com or an Enterprise host. Nothing else in etl speaks to GitHub."""
