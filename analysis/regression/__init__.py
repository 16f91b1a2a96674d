"""Regression on areas. `x` has a column for each variable and none for the intercept, which every model adds first.

Importing a module of this package imports statsmodels or spreg.
"""
