"""Each fault does its harm, lets it last, and mends it. Filters are struck in the middle of a transaction."""

import itertools
import signal
import threading
import time

from streamfilter.model.store import serial
from tests.broker.proxy import Api, Fate
from tests.bus.helpers import until
from tests.campaign.system import PATIENCE

STEPS = [Api.TXN_OFFSET_COMMIT, Api.PRODUCE, Api.END_TXN, Api.ADD_OFFSETS_TO_TXN, Api.ADD_PARTITIONS_TO_TXN]
TRICKLE = 25
"""Documents a second, at which `deliver` catches up even on a small machine."""


def _strike(campaign, number, services=None):
    """Send a filter, or one of these, a signal while one of its transaction's requests is on the way."""
    victim, proxy = campaign.random.choice(services or campaign.filters)
    step, struck = next(campaign.steps), threading.Event()

    def rule(api):
        if api == step and not struck.is_set():
            victim.child.send_signal(number)
            struck.set()
        return Fate.PASS

    proxy.rule = rule
    until(struck.is_set, PATIENCE)
    return victim


def kill(campaign):
    _strike(campaign, signal.SIGKILL).restart()


def kill_and_stay_down(campaign):
    victim = _strike(campaign, signal.SIGKILL)
    campaign.wait_until_routed(after=1)
    victim.restart()


def stop_and_rejoin(campaign):
    victim = _strike(campaign, signal.SIGTERM)
    if victim.child.wait(PATIENCE) != 0:
        raise RuntimeError(f"{victim.name} did not stop cleanly")
    campaign.wait_until_routed(after=0.5)
    victim.restart()


def short_pause(campaign):
    victim = _strike(campaign, signal.SIGSTOP)
    time.sleep(campaign.random.uniform(0.2, 2))
    victim.child.send_signal(signal.SIGCONT)


def long_pause(campaign):
    """It wakes with a batch in hand that the others have since done."""
    victim = _strike(campaign, signal.SIGSTOP)
    campaign.wait_until_routed(after=1)
    victim.child.send_signal(signal.SIGCONT)


def broker_loss(campaign):
    cluster = campaign.cluster
    node = campaign.random.randrange(len(cluster.ports))
    cluster.kill(node)
    if len(cluster.ports) > 1:
        campaign.wait_until_routed(after=1)
    cluster.start(node)
    until(cluster.in_sync, PATIENCE, every=0.5)


def dropped_replies(campaign):
    _, proxy = campaign.random.choice(campaign.filters)
    for api in campaign.random.sample([*STEPS, Api.FETCH], 3):
        _lose(proxy, api, campaign.random.choice([Fate.LOSE_REPLY, Fate.LOSE_REPLY, Fate.LOSE_REQUEST]))


def silent_broker(campaign):
    _, proxy = campaign.random.choice(campaign.filters)
    _lose(proxy, campaign.random.choice(STEPS), Fate.SILENCE)


def _lose(proxy, api, fate):
    before = proxy.lost
    proxy.once(api, fate)
    until(lambda: proxy.lost > before, PATIENCE)


def model_swap(campaign):
    version = campaign.store.publish(next(campaign.models))
    until(lambda: all(process.logged(f"using model {version}") for process, _ in campaign.filters), PATIENCE)


def corrupt_bundle(campaign):
    store, folder = campaign.store, campaign.folder / "models"
    good = store.current()
    damaged = bytearray((folder / f"{good}.bundle").read_bytes())
    start = campaign.random.randrange(len(damaged) - 4096)
    damaged[start : start + 4096] = campaign.random.randbytes(4096)
    bad = f"v{serial(store.versions()[-1]) + 1}-{good.partition('-')[2]}"
    (folder / f"{bad}.bundle").write_bytes(damaged)
    _point(folder, bad)
    until(lambda: all(process.logged(bad) for process, _ in campaign.filters), PATIENCE)
    campaign.wait_until_routed(after=0.5)
    if any(process.logged(f"using model {bad}") for process, _ in campaign.filters):
        raise RuntimeError(f"a filter took up the damaged model {bad}")
    _point(folder, good)


def _point(folder, version):
    (folder / "pointer").write_text(version)
    (folder / "pointer").replace(folder / "latest")


def poison(campaign):
    campaign.feeder.poison()


def deadly_document(campaign):
    for defect in ("raise", campaign.random.choice(["crash", "out of memory"])):
        campaign.restart_until_done(campaign.feeder.set_off(defect))


def stalling_document(campaign):
    campaign.restart_until_done(campaign.feeder.set_off("spin"))


def database_outage(campaign):
    campaign.postgres.stop()
    time.sleep(campaign.random.uniform(1, 3))
    campaign.postgres.start()


def kill_deliver(campaign):
    """`deliver` has transactions only while it moves a backfill, which waits until all live documents are stored."""
    campaign.deliver.wait_until_ready()
    rate, campaign.feeder.rate = campaign.feeder.rate, TRICKLE
    campaign.wait_until_archived()
    _strike(campaign, signal.SIGKILL, [(campaign.deliver, campaign.deliver_proxy)]).restart()
    campaign.feeder.rate = rate


EACH_KIND = [
    kill,
    kill_and_stay_down,
    stop_and_rejoin,
    short_pause,
    long_pause,
    broker_loss,
    dropped_replies,
    silent_broker,
    model_swap,
    corrupt_bundle,
    poison,
    deadly_document,
    stalling_document,
    database_outage,
    kill_deliver,
]
_AGAIN = [kill, kill, short_pause, dropped_replies, dropped_replies, model_swap, poison]


def deal(count, random):
    """One fault of every kind, then the quicker ones again, and so on, each round shuffled."""
    decks = (random.sample(part, len(part)) for part in itertools.cycle([EACH_KIND, _AGAIN]))
    return list(itertools.islice(itertools.chain.from_iterable(decks), count))
