"""Paths, archives and exports in; hashed contents and blocks of whole lines out."""
