"""Figures, drawn once for the live window, rqt and the report."""
