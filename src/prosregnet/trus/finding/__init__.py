"""What the networks make of the scans."""
