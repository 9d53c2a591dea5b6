"""The default method's scorer: a few linear classifiers and the members' habits, under one calibrated combiner."""
