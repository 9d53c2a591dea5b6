"""One or several KRaft nodes, each both broker and controller, that can be killed and started again."""

import base64
import socket
import subprocess
import time
import uuid
from pathlib import Path

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient

from tests.broker import security
from tests.broker.jars import classpath

# Quick to start and small, at some cost in peak speed.
_JAVA = ["java", "-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
_LOGGING = "-Dlog4j2.level=WARN"


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in sockets]
    for server in sockets:
        server.close()
    return ports


class Cluster:
    """A context manager that starts the nodes, and waits until they serve transactions.

    If `secure`, the first node also listens as `secured` says. `properties` override the usual ones.
    """

    def __init__(self, folder, nodes=1, *, port=None, secure=False, properties=None):
        self.folder, self._secure, self._overrides = Path(folder), secure, properties or {}
        sasl, mutual, *spare = free_ports(2 + 2 * nodes)
        self._secure_ports = {"SECURE": sasl, "MUTUAL": mutual} if secure else {}
        self.ports = [port + node for node in range(nodes)] if port else spare[:nodes]
        self._controller_ports = spare[nodes:]
        self.address = ",".join(f"127.0.0.1:{port}" for port in self.ports)
        self.secured = security.Secured(self.address, f"127.0.0.1:{sasl}", f"127.0.0.1:{mutual}", str(self.folder))
        self.processes = {}

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._format()
            for node in range(len(self.ports)):
                self.start(node)
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.processes:
            self.kill(node)

    def start(self, node):
        with (self.folder / f"{node}.log").open("ab") as log:
            self.processes[node] = subprocess.Popen(
                self._java("kafka.Kafka", self._config(node)), stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )

    def kill(self, node):
        self.processes[node].kill()
        self.processes[node].wait()

    def wait_until_ready(self, seconds=240):
        deadline = time.monotonic() + seconds
        for node, port in enumerate(self.ports):
            while not _listening(port):
                if self.processes[node].poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Kafka did not start:\n{(self.folder / f'{node}.log').read_text()[-3000:]}")
                time.sleep(0.2)
        probe = Producer({"bootstrap.servers": self.address, "transactional.id": "probe", "log_level": 0})
        while True:
            try:
                return probe.init_transactions(5)
            except KafkaException:
                if time.monotonic() > deadline:
                    raise

    def in_sync(self):
        """Whether every node serves, and has every one of its partitions up to date."""
        try:
            metadata = AdminClient({"bootstrap.servers": self.address, "log_level": 0}).list_topics(timeout=2)
        except KafkaException:
            return False
        partitions = [partition for topic in metadata.topics.values() for partition in topic.partitions.values()]
        return len(metadata.brokers) == len(self.ports) and all(len(p.isrs) == len(p.replicas) for p in partitions)

    def _java(self, *arguments):
        return [*_JAVA, _LOGGING, "-cp", f"{classpath()}:{self.folder}", *map(str, arguments)]

    def _config(self, node):
        return self.folder / f"{node}.properties"

    def _format(self):
        cluster_id = base64.urlsafe_b64encode(b"\x10" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        options, extra = [], self._overrides
        if self._secure:
            options = ["--add-scram", f"SCRAM-SHA-512=[name={security.SCRAM_USER},password={security.PASSWORD}]"]
            extra = security.prepare(self.folder) | extra
        for node in range(len(self.ports)):
            self._config(node).write_text("".join(f"{k}={v}\n" for k, v in (self._properties(node) | extra).items()))
            command = self._java("kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", self._config(node))
            subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)

    def _properties(self, node):
        copies = min(3, len(self.ports))
        ports = {"PLAIN": self.ports[node]} | (self._secure_ports if node == 0 else {})
        advertised = ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())
        return {
            "node.id": node,
            "process.roles": "broker,controller",
            "log.dirs": self.folder / f"data-{node}",
            "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{p}" for n, p in enumerate(self._controller_ports)),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAIN",
            "listeners": f"{advertised},CONTROLLER://127.0.0.1:{self._controller_ports[node]}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": "PLAIN:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": copies,
            "offsets.topic.replication.factor": copies,
            "transaction.state.log.num.partitions": copies,
            "transaction.state.log.replication.factor": copies,
            "transaction.state.log.min.isr": min(2, copies),
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
            "log.cleaner.backoff.ms": 1000,
            "log.index.size.max.bytes": 2**20,
            "socket.send.buffer.bytes": -1,
            "socket.receive.buffer.bytes": -1,
            "num.network.threads": 2,
            "num.io.threads": 4,
        }


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
