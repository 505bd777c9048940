"""The tasks that come with lmbench. Each is a plugin like any other."""
