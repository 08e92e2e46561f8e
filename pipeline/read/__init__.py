"""Turns paths into text: lists files, unpacks archives, splits issue exports, and hashes and decodes each log."""
