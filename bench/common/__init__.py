"""What the scripts share: cugat's programs and data, meters, and records."""
