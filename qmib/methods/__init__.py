"""Choosing and fitting: stepwise selection, paths, penalties and cross-validation."""
