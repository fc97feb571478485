"""Prometheus metrics. With --workers, every process writes to one folder, which a scrape sums."""

import os
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..service import studies
from ..service.context import Context

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_OWN = CollectorRegistry()
REQUESTS = Histogram(
    "leadline_request_seconds",
    "Time to answer a call",
    ["call", "status"],
    buckets=[0.002, 0.01, 0.05, 0.25, 1, 5, 30],
    registry=_OWN,
)
EXPIRED_LEASES = Counter("leadline_expired_leases", "Trials that lost their worker", registry=_OWN)


class Scrape(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        shared = os.getenv(SHARED_FOLDER)
        yield from (multiprocess.MultiProcessCollector(None) if shared else _OWN).collect()  # type: ignore[no-untyped-call]
        totals = studies.totals(self._context)
        yield GaugeMetricFamily("leadline_studies", "Studies", totals.pop("studies"))
        trials = GaugeMetricFamily("leadline_trials", "Trials, over all studies", labels=["state"])
        for state, count in totals.items():
            trials.add_metric([state], count)
        yield trials


def scrape(context: Context) -> bytes:
    return generate_latest(Scrape(context))
