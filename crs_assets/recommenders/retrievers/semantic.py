"""The retriever that a semantic or a dense pool's settings describe."""

from crs_assets.catalog.embeddings import Encoder, Vectors
from crs_assets.catalog.items import Catalog
from crs_assets.recommenders.passages import conversation_queries
from crs_assets.recommenders.retrievers.nearest import NearestRetriever, taste_queries
from crs_assets.recommenders.retrievers.vector_index import VectorIndex
from crs_assets.study.pools import RetrieverSpec


def by_vectors(
    pool: RetrieverSpec, catalog: Catalog, vectors: Vectors, reader: Encoder
) -> NearestRetriever:
    """Only a dense pool reads the conversation, and so loads `reader`."""
    by_taste = taste_queries(catalog, vectors, pool.dislike_weight)
    queries = conversation_queries(reader) if pool.retriever == "dense" else by_taste
    return NearestRetriever(catalog, VectorIndex(vectors, pool.index), queries)
