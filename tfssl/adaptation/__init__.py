"""Fitting a model to recordings without labels, and finding what is wrong with a set-up."""
