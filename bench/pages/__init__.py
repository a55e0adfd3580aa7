"""The tables and the chart that publish.py makes from the records."""
