"""Bayesian smoothing of counts by area and period (Besag, York and Mollié 1991; Neema and Böhning 2012).

`model` says what is fitted and `fitting.fit` fits it. All but `model`, `comparison` and `graph` import numba.
"""
