"""How fast `convert` reads XML and CSV, and whether its memory is flat.

    python -m benchmarks.ingest [REAL_DATA]

Each real transcript is repeated into one file of about 5 MB, then 50 MB; a folder holds that much. Speed is
the added megabytes over the added CPU time of the whole command, so start-up does not count.
"""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from streamfilter.cli.terminal import print_table

SMALL_MB, LARGE_MB = 5, 50
# For each format: a sample, and the part of it that can be repeated.
SAMPLES = {
    "ParlaMint": ("parlamint/ParlaMint-ES_2021-03-10-CD210310.xml", rb"<div .*</div>"),
    "ParlaMint .ana": ("parlamint/ParlaMint-NL_2017-01-31-tweedekamer-23.ana.xml", rb"<div .*</div>"),
    "Akoma Ntoso": ("akoma-ntoso/AK-dail-2015-07-02.xml", rb"<debateSection .*</debateSection>"),
    "TheyWorkForYou debates": ("theyworkforyou/debates2023-03-28d.xml", rb"<major-heading .*</speech>"),
    "TheyWorkForYou answers": ("theyworkforyou/answers2009-10-28c.xml", rb"<major-heading .*</reply>"),
    "CSV": ("tables/singapore-2015-03-05.csv", rb"(?<=\n).*"),
}
# Formats with one sitting a file, and the attribute that numbers it.
SITTINGS = {
    "Bundestag": ("bundestag/19084-data.xml", b'sitzung-nr="'),
    "Canada": ("canada/44-1-303-en.xml", b'"EN" id="'),
}


def convert(path: Path, kind: str = "interventions") -> tuple[float, float]:
    """The command's CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "streamfilter", "convert", kind, str(path)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"convert failed on {path}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def enlarge(sample: Path, repeated: bytes, megabytes: int, target: Path) -> float:
    content = sample.read_bytes()
    part = re.search(repeated, content, re.DOTALL)
    with target.open("wb") as file:
        file.write(content[: part.start()])
        for copy in range(round(megabytes * 1e6 / len(part[0]))):
            file.write(re.sub(rb'((?:xml:id|eId)="[^"]*)"', rb'\1-%d"' % copy, part[0]))
        file.write(content[part.end() :])
    return target.stat().st_size / 1e6


def unpack(archive: Path, megabytes: int, folder: Path) -> float:
    folder.mkdir()
    with tarfile.open(archive, "r|xz") as members:
        size = 0
        for member in members:
            if size >= megabytes * 1e6:
                break
            if member.isfile():
                size += (folder / Path(member.name).name).write_bytes(members.extractfile(member).read())
    return size / 1e6


def copy_sittings(sample: Path, number: bytes, megabytes: int, folder: Path) -> float:
    folder.mkdir()
    content = sample.read_bytes()
    copies = range(round(megabytes * 1e6 / len(content)))
    return sum((folder / f"{n}.xml").write_bytes(content.replace(number, b"%b%d-" % (number, n))) for n in copies) / 1e6


def row(name: str, small: tuple[float, ...], large: tuple[float, ...]) -> list[str]:
    speed = (large[0] - small[0]) / (large[1] - small[1])
    return [name, f"{speed:.0f}", f"{large[0] / large[1]:.0f}", f"{small[2]:.0f}", f"{large[2]:.0f}"]


def main() -> None:
    data = Path(sys.argv[1] if len(sys.argv) > 1 else os.environ["STREAMFILTER_REAL_DATA"])
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, (sample, repeated) in SAMPLES.items():
            path = Path(scratch, Path(sample).name)
            runs = [
                (enlarge(data / "samples" / sample, repeated, mb, path), *convert(path)) for mb in (SMALL_MB, LARGE_MB)
            ]
            rows.append(row(name, *runs))
        folders = {mb: Path(scratch, str(mb)) for mb in (SMALL_MB, LARGE_MB)}
        runs = [(unpack(data / "andalusia-xml.tar.xz", mb, folder), *convert(folder)) for mb, folder in folders.items()]
        rows.append(row("Andalusia, a folder", *runs))
        for name, (sample, number) in SITTINGS.items():
            folders = {mb: Path(scratch, f"{name}{mb}") for mb in (SMALL_MB, LARGE_MB)}
            runs = [
                (copy_sittings(data / "samples" / sample, number, mb, to), *convert(to)) for mb, to in folders.items()
            ]
            rows.append(row(f"{name}, a folder", *runs))
    columns = ["Format", "MB/s", "MB/s with start-up", f"Peak MB at {SMALL_MB} MB", f"Peak MB at {LARGE_MB} MB"]
    print_table(columns, rows)


if __name__ == "__main__":
    main()
