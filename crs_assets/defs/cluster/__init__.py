"""Runs on Celery workers. Celery and Postgres load only where a home has a `cluster.yaml`."""
