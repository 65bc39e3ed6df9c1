"""Items, their titles and their embeddings."""
