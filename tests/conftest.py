import os

# Tests take the plain path whatever the user's cache holds. Those of tuning bring their own cache.
os.environ.setdefault("CUGAT_VARIANTS", "plain")
