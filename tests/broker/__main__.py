"""Run a throw-away Kafka broker on loopback until interrupted: python -m tests.broker --port 9092"""

import argparse
import json
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress

from tests.broker.cluster import Cluster
from tests.broker.jars import missing_program


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.broker", description=__doc__)
    parser.add_argument("--port", type=int, default=9092, help="the first node's port; the others follow it")
    parser.add_argument("--nodes", type=int, default=1, choices=(1, 3))
    parser.add_argument("--secure", action="store_true", help="also listen with TLS and SASL, and say where")
    parser.add_argument("--owner", type=int, metavar="PID", help="stop when this process ends")
    arguments = parser.parse_args()
    if reason := missing_program():
        sys.exit(f"error: {reason}")
    for port in range(arguments.port, arguments.port + arguments.nodes):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except (OSError, OverflowError) as error:
            sys.exit(f"error: cannot listen on port {port}: {error}")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt, ProcessLookupError),
        tempfile.TemporaryDirectory(prefix="streamfilter-kafka-") as folder,
        Cluster(folder, arguments.nodes, port=arguments.port, secure=arguments.secure) as cluster,
    ):
        if arguments.secure:
            print(json.dumps(cluster.secured))
        print(f"Kafka is ready at {cluster.address}. Ctrl-C stops it and deletes its data.", flush=True)
        while all(process.poll() is None for process in cluster.processes.values()):
            if arguments.owner:
                os.kill(arguments.owner, 0)
            time.sleep(0.25)
        sys.exit("error: the broker stopped")


if __name__ == "__main__":
    main()
