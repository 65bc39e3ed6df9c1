"""Queries on the product's own views, without writing the warehouse's file.

Writing all views with their comments takes longer than most tests' studies take to run. Tests of
the file itself, and all system tests, have the fixture `real_warehouse` instead.
"""

import glob
import re
from contextlib import contextmanager
from functools import cache

from crs_assets.core.storage.views import declared_views, literal


def publish(home):
    declared_views(home)  # Refuses a home that is too new, and reports damage.
    return []


@contextmanager
def reading(home):
    with _database().cursor() as cursor:
        cursor.begin()  # Never committed, so the next query starts without views.
        yield _ViewsOnDemand(cursor, home)


@cache
def _database():
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})


class _ViewsOnDemand:
    """A connection that creates the views that a query names, or all if it lists them."""

    def __init__(self, connection, home):
        self._connection, self._views = connection, declared_views(home)
        self._folder = literal(glob.escape(str(home.data)))

    def sql(self, query, **options):
        return self._with_views_of(query).sql(query, **options)

    def execute(self, query, *parameters):
        return self._with_views_of(query).execute(query, *parameters)

    def _with_views_of(self, query):
        lists_views = re.search("duckdb_|information_schema|SHOW ", query)
        for view in [view for view in self._views if lists_views or view.name in query]:
            statements = view.statements(self._folder)
            self._connection.execute(";".join(statements if lists_views else statements[:2]))
            self._views.remove(view)
        return self._connection
