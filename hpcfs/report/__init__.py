"""The HTML report, its plots, and exports."""
