"""The part of the default model that serves documents from outside the chamber: bills, reports and news."""
