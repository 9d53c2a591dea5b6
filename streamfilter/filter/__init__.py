"""The filter service, and the tools that read or repeat its work."""

GROUP = "filter"
"""The filters' consumer group, after the topic prefix."""
