"""The scorer of the classic methods: features, and a machine over them. All of it is arrays, whatever trained it."""
