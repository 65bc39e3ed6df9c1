"""Postgres and Redis: the settings that lead to them, and clear errors if they are not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qs, urlencode

from crs_assets.core.storage.home import Home
from crs_assets.errors import CrsError, InputError, missing_extra
from crs_assets.study.cluster import Cluster

_STORAGE_VARIABLE = "CRS_CLUSTER_STORAGE"
_SECONDS_TO_CONNECT, _SECONDS_TO_PROBE = 10, 5
_DRIVER = "postgresql+psycopg2://"
# Without these, a connection over a link that has silently failed waits for hours.
_TIME_LIMITS = {
    "connect_timeout": _SECONDS_TO_CONNECT,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}
_REPLACED = ("run_storage", "event_log_storage", "schedule_storage", "run_monitoring")


class Outage(CrsError):
    """Redis or Postgres has stopped answering."""


@contextmanager
def outages_named() -> Iterator[None]:
    import redis
    import sqlalchemy
    from dagster_postgres.utils import DagsterPostgresException
    from kombu.exceptions import OperationalError

    try:
        yield
    except (redis.RedisError, OperationalError):
        raise Outage("Redis cannot be reached") from None
    except (DagsterPostgresException, sqlalchemy.exc.OperationalError):
        raise Outage("Postgres cannot be reached") from None


def instance_settings(home: Home, cluster: Cluster, own: dict[str, Any]) -> dict[str, Any]:
    """Add what makes a cluster to the home's Dagster settings. The result holds no address."""
    _require_packages(home)
    address = cluster.storage.partition("://")[2]
    _require_postgres(home, f"postgresql://{address}")
    os.environ[_STORAGE_VARIABLE] = _DRIVER + with_time_limits(address)
    concurrency = own.get("concurrency") or {}
    # Runs wait in Celery. With a limit here, those that wait for a GPU would hold up all others.
    runs = (concurrency.get("runs") or {}) | {"max_concurrent_runs": -1}
    return {key: value for key, value in own.items() if key not in _REPLACED} | {
        "storage": {"postgres": {"postgres_url": {"env": _STORAGE_VARIABLE}}},
        "run_launcher": {"module": "crs_assets.defs.cluster.launcher", "class": "QueueLauncher"},
        "concurrency": concurrency | {"runs": runs},
    }


def with_time_limits(address: str) -> str:
    """Add to Postgres' address each time limit that it does not set itself."""
    base, _, query = address.partition("?")
    lacking = {key: value for key, value in _TIME_LIMITS.items() if key not in parse_qs(query)}
    return f"{base}?{'&'.join(filter(None, [query, urlencode(lacking)]))}"


def reaches_postgres() -> bool:
    """Try for a few seconds to connect to the Postgres of the instance that is open."""
    import psycopg2

    address = os.environ[_STORAGE_VARIABLE].replace(_DRIVER, "postgresql://", 1)
    try:
        psycopg2.connect(address, connect_timeout=_SECONDS_TO_PROBE).close()
    except psycopg2.OperationalError:
        return False
    return True


def require_redis(home: Home, cluster: Cluster) -> None:
    import redis

    try:
        with redis.from_url(cluster.broker, socket_timeout=_SECONDS_TO_CONNECT) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise _unreachable(home, "broker", "Redis", error) from None


def _require_postgres(home: Home, address: str) -> None:
    import psycopg2

    try:
        psycopg2.connect(address, connect_timeout=_SECONDS_TO_CONNECT).close()
    except psycopg2.OperationalError as error:
        raise _unreachable(home, "storage", "Postgres", error) from None
    except psycopg2.Error:  # Its message would quote the address.
        raise InputError(f"{home.cluster_file}: storage: Postgres cannot read it.") from None


def _unreachable(home: Home, key: str, service: str, error: Exception) -> CrsError:
    reason = str(error).partition("\n")[0].rstrip(".")
    return CrsError(
        f"{home.cluster_file}: {key}: {service} cannot be used: {reason}. "
        "Start it or mend the address; or remove the file to work on this machine alone."
    )


def _require_packages(home: Home) -> None:
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise missing_extra(str(home.cluster_file), "cluster")
