"""`@recanon.native`: traces a whole function, and keeps the trace while it holds."""
