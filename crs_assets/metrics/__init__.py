"""Accuracy, exposure, stability and significance."""
