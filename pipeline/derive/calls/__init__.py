"""Calls from Terraform to its providers (RPCs), and from providers to their APIs (HTTP)."""
