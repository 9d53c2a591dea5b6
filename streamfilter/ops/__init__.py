"""Tools for operators that look across the services: the supervisor, status, the monitor, backup and erasure."""
