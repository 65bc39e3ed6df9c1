"""This package measures results: accuracy, exposure, stability, significance and the audit."""
