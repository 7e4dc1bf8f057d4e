"""The criteria for tables beside their peers, for docs/criteria.md."""
