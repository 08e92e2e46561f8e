"""Graph walks, and the visits of their vertices.

For each phase (validate, plan, apply), Terraform builds a graph and walks it. A "visit" is its handling of one vertex
in one walk. model.py describes the parts, and visits.py is where to start.
"""
