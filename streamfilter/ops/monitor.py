"""The `monitor` service: metrics on lag and alert volume. Filters keep no state, and a dead one reports nothing."""

import logging
from collections.abc import Iterator
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from streamfilter.bus import open_bus
from streamfilter.errors import BusError
from streamfilter.events.outputs import Unreached
from streamfilter.ops.overview import WINDOW_DAYS, Observer, Overview
from streamfilter.runtime.service import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings, service: Service) -> None:
    """Look at the system at intervals, until `service.stopping`."""
    gauges = OverviewGauges()
    service.registry.register(gauges)
    with open_bus(settings) as bus, Observer(settings, bus) as observer:
        while not service.stopping.is_set():
            try:
                gauges.overview = observer.look()
                service.ready()
            except BusError as error:
                log.warning("%s", error)
                service.waiting("the bus does not answer")
            with service.busy(settings.monitor_interval):
                service.stopping.wait(settings.monitor_interval)


class OverviewGauges:
    """The last overview as numbers. They are served without a token, so members are counted and never named."""

    overview: Overview | None = None

    def collect(self) -> Iterator[Metric]:
        if (overview := self.overview) is None:
            return
        lag = GaugeMetricFamily("streamfilter_group_lag", "Offsets that wait for the filters.", labels=["partition"])
        for partition, waiting in sorted(overview.lag.items()):
            lag.add_metric([str(partition)], waiting)
        yield lag
        window, volumes = f"in the last {WINDOW_DAYS} days", overview.volumes
        reach = overview.reach
        unreached = GaugeMetricFamily(
            "streamfilter_unreached_documents", f"Documents that reached nobody {window}.", labels=["reason"]
        )
        for reason in get_args(Unreached):
            unreached.add_metric([reason], reach.unreached.get(reason, 0))
        yield unreached
        for name, meaning, value in [
            ("last_routed_timestamp_seconds", f"The last routing, or 0 for none {window}.", overview.last_routed or 0),
            ("backfill_waiting", "Offsets that wait on the backfill topic.", overview.backfill_waiting),
            ("recent_dead_letters", "Dead letters from any service in the last day.", overview.dead_letters),
            ("members", "Members who can be notified.", overview.members),
            ("members_flooded", f"Members who got far too much {window}.", len(volumes.flooded)),
            ("members_silent", f"Members who got nothing {window}, while others did.", len(volumes.silent)),
            ("policy_documents", f"Documents {window} that may be about policy.", reach.policy_documents),
            ("unreached_share", "The share of those that reached nobody.", reach.unreached_share),
            ("recess", "1 on a day that the recesses setting covers.", overview.recess),
        ]:
            yield GaugeMetricFamily(f"streamfilter_{name}", meaning, value)
