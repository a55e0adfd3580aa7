"""The cases of workloads.py."""
