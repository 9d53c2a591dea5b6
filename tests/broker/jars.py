"""Fetch the broker's jars once, into the user's cache."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

_POM = Path(__file__).with_name("pom.xml")
_VERSION = os.environ.get("STREAMFILTER_TEST_KAFKA_VERSION") or "4.3.2"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def _folder():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "streamfilter" / f"kafka-{_VERSION}-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"


def missing_program():
    """Why no broker can be started here, or None."""
    if not shutil.which("java"):
        return "a Kafka broker needs Java 17 or later, and `java` is not on the PATH"
    if not _folder().exists() and not shutil.which("mvn"):
        return "fetching the Kafka broker needs Maven, and `mvn` is not on the PATH"
    return None


def classpath():
    if not (folder := _folder()).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            pom = shutil.copy(_POM, scratch)
            options = [f"-Dkafka.version={_VERSION}", f"-DoutputDirectory={scratch}/jars"]
            subprocess.run(["mvn", "-q", "-B", "-f", pom, _COPY, *options], check=True)
            try:
                Path(scratch, "jars").rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process was quicker
                    raise
    return str(folder / "*")
