"""Requests with conditions, in the manner of RecBench+ (Huang et al.)."""
