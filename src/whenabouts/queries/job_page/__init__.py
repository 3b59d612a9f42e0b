"""What the dashboard shows of one job."""
