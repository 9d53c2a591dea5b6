"""The speed table of docs/performance.md: streamfilter and its peers, side by side."""
