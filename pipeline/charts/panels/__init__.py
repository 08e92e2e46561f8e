"""Each panel is a function that runs a query from sql/dashboards, and says how to show its rows."""
