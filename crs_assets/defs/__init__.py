"""Assets, checks, jobs and sensors. The only package that imports Dagster."""
