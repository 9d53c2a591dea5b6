"""Who the members are, and what their offices have asked for."""

from streamfilter.members.directory import Directory, member_message, preferences_key, roster_key

__all__ = ["Directory", "member_message", "preferences_key", "roster_key"]
