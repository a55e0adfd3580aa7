"""The rows of accuracy.py that predict links."""
