"""Calibrated rate nowcasts from central-bank text."""
