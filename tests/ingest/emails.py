"""Invented email: MIME messages, mbox files, and Outlook files written from [MS-CFB] and [MS-OXMSG]."""

import struct
from email.message import EmailMessage
from email.policy import SMTP

SENT = "Tue, 05 Mar 2024 00:15:00 +0100"
_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def mail(subject, text=None, attachments=(), sender="table@assembly.example", html=None, **headers):
    """Each attachment is a name, and bytes or another message."""
    message = EmailMessage(SMTP)
    message["From"], message["Subject"], message["Date"] = sender, subject, SENT
    message["Message-ID"] = f"<{subject.encode().hex()[:40]}@assembly.example>"
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    if text:
        message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in attachments:
        kind = {"maintype": "application", "subtype": "octet-stream"} if isinstance(content, bytes) else {}
        message.add_attachment(content, filename=name, **kind)
    return message


def mbox(*messages):
    quoted = (bytes(message).replace(b"\r\n", b"\n").replace(b"\nFrom ", b"\n>From ") for message in messages)
    return b"".join(b"From table@assembly.example Tue Mar  5 00:15:00 2024\n" + one + b"\n" for one in quoted)


def outlook_message(subject, text=None, attachments=(), *, encoding=None, numbers=None, inner=False, **properties):
    """A message's storage. An attachment is bytes, another storage, or None for a link."""

    def string(key, value):
        return {f"__substg1.0_{key}{'001E' if encoding else '001F'}": value.encode(encoding or "utf-16-le")}

    listed = b"".join(struct.pack("<HHIQ", 3, key, 6, value) for key, value in (numbers or {}).items())
    storage = {"__properties_version1.0": bytes(24 if inner else 32) + listed} | string("0037", subject)
    storage |= string("1035", mail(subject)["Message-ID"]) | (string("1000", text) if text else {})
    for key, value in properties.items():
        storage |= {f"__substg1.0_{key[1:]}0102": value} if isinstance(value, bytes) else string(key[1:], value)
    for number, (name, content) in enumerate(attachments):
        data = {f"__substg1.0_3701{'0102' if isinstance(content, bytes) else '000D'}": content} if content else {}
        storage[f"__attach_version1.0_#{number:08X}"] = string("3707", name) | data
    return storage


def compound_file(root):
    """A storage is a dictionary, and a stream is bytes. Sectors have 4,096 bytes, and small streams' have 64."""
    large, small, entries = (bytearray(), []), (bytearray(), []), []

    def store(content, place, size):
        data, table = place
        first, count = len(table), -(-len(content) // size)
        data += content.ljust(count * size, b"\0")
        table += [*range(first + 1, first + count), _END][:count]
        return first if count else _END

    def add(name, content):
        entries.append(entry := {"name": name, "left": _FREE, "right": _FREE, "child": _FREE, "start": 0, "size": 0})
        number = len(entries) - 1
        if isinstance(content, bytes):
            place = (small, 64) if len(content) < 4096 else (large, 4096)
            entry |= {"kind": 2, "start": store(content, *place), "size": len(content)}
        else:
            ordered = sorted(content, key=lambda key: (len(key), key.upper()))
            entry |= {"kind": 1 if number else 5, "child": tree([add(key, content[key]) for key in ordered])}
        return number

    def tree(siblings):
        if not siblings:
            return _FREE
        middle = len(siblings) // 2
        entries[siblings[middle]] |= {"left": tree(siblings[:middle]), "right": tree(siblings[middle + 1 :])}
        return siblings[middle]

    def packed(table):
        return struct.pack(f"<{len(table)}I", *table) + b"\xff" * (-4 * len(table) % 4096)

    add("Root Entry", root)
    entries[0] |= {"start": store(bytes(small[0]), large, 4096), "size": len(small[0])}
    small_table = store(packed(small[1]), large, 4096)
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            e["name"].encode("utf-16-le"),
            2 * len(e["name"]) + 2,
            e["kind"],
            1,
            *(e[key] for key in ("left", "right", "child", "start", "size")),
        )
        for e in entries
    )
    start = store(directory, large, 4096)
    tables = range(len(large[1]), len(large[1]) + len(large[1]) // 1023 + 1)
    counts = -(-len(directory) // 4096), len(tables), start, 0, 4096, small_table, -(-len(small[1]) // 1024), _END, 0
    header = struct.pack("<8s16x5H6x9I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 4, 0xFFFE, 12, 6, *counts)
    return (header + packed(tables)[:436]).ljust(4096, b"\0") + large[0] + packed(large[1] + [0xFFFFFFFD] * len(tables))
