"""The phases of a run in which Terraform is not working through its graph, by their names in `time_budget`."""

# A user can shorten these without changing a resource. present/phases.py says how.
CAN_BE_SHORTENED = ("install", "state_lock", "state_read", "state_write")
OUTSIDE_WALKS = (*CAN_BE_SHORTENED, "approval", "other")
