"""How a worker tells that it is cut off. `test_hosts.py` cuts a real link."""

from types import SimpleNamespace

import pytest

from crs_assets.defs.cluster import reach
from crs_assets.defs.cluster.services import with_time_limits

FINE, OUTAGE, CUT_OFF = (True, True), (False, False), (True, False)
"""Whether other machines reach Postgres, and whether this one does."""


@pytest.mark.parametrize(
    ("moments", "gives_way"),
    [
        ([FINE, *[CUT_OFF] * 3], True),
        ([FINE, *[OUTAGE] * 9, CUT_OFF, FINE], False),
        ([CUT_OFF, CUT_OFF, FINE] * 3, False),
    ],
)
def test_a_run_gives_way_only_if_it_alone_keeps_failing(home, monkeypatch, moments, gives_way):
    (home.dagster / "cluster").mkdir(parents=True)
    moments, work = list(moments), SimpleNamespace(is_over=False)

    def wait(seconds):
        work.is_over = not moments
        others, own = moments.pop(0) if moments else OUTAGE
        if others:
            monkeypatch.setattr(reach, "reaches_postgres", lambda: True)
            reach.report_reach(home)
        monkeypatch.setattr(reach, "reaches_postgres", lambda: own)
        return work.is_over

    event = SimpleNamespace(wait=wait, is_set=lambda: work.is_over)
    assert reach.is_cut_off(home, event) is gives_way


def test_an_address_keeps_its_own_options_and_time_limits():
    address = with_time_limits("me@host/crs?sslmode=require&connect_timeout=60")
    assert address.startswith("me@host/crs?sslmode=require&connect_timeout=60&keepalives_idle=")
    assert address.count("connect_timeout") == 1
    assert "/crs?connect_timeout=10&" in with_time_limits("me@host/crs")
