"""One test's share of the secured broker: a topic prefix of its own, and the rights and quotas that it sets."""

import uuid
from contextlib import closing

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)
from kafka.protocol.admin import AlterClientQuotasRequest

from streamfilter.bus.kafka.client import Client
from streamfilter.settings import Settings
from tests.broker.security import PASSWORD


class SecuredTest:
    def __init__(self, broker, folder):
        self.broker, self._folder = broker, folder
        self.prefix = f"test-{uuid.uuid4().hex[:12]}."
        self.admin = AdminClient({"bootstrap.servers": broker.address})

    def settings(self, **changes):
        own = {"data_dir": self._folder / "data", "topic_prefix": self.prefix, "kafka_partitions": 1}
        tls = {"kafka": self.broker.sasl_address, "kafka_ca_file": self.broker.file("broker.pem")}
        return Settings(**own | tls | changes)

    def login(self, user, **changes):
        return self.settings(
            **{"kafka_username": user, "kafka_password": PASSWORD, "kafka_sasl_mechanism": "PLAIN"} | changes
        )

    def allow_all(self, user):
        self.allow(user, "ALL", topics=["*"], groups=["*"], transactional_ids=["*"])

    def allow(self, user, operation, topics=(), groups=(), transactional_ids=()):
        """Names come after the prefix. One that ends in * is itself a prefix."""
        kinds = {
            ResourceType.TOPIC: topics,
            ResourceType.GROUP: groups,
            ResourceType.TRANSACTIONAL_ID: transactional_ids,
        }
        right = f"User:{user}", "*", AclOperation[operation], AclPermissionType.ALLOW
        patterns = ResourcePatternType.LITERAL, ResourcePatternType.PREFIXED
        grants = [
            AclBinding(kind, self.prefix + name.rstrip("*"), patterns[name.endswith("*")], *right)
            for kind, names in kinds.items()
            for name in names
        ]
        for granted in self.admin.create_acls(grants).values():
            granted.result()

    def set_quota(self, user, **rates):
        """Neither client's admin API has quotas."""
        Entry = AlterClientQuotasRequest.EntryData
        entity = [Entry.EntityData(entity_type="user", entity_name=user)]
        changes = [Entry.OpData(key=name, value=float(rate), remove=False) for name, rate in rates.items()]
        request = AlterClientQuotasRequest(entries=[Entry(entity=entity, ops=changes)], validate_only=False)
        with closing(Client({"bootstrap_servers": self.broker.address, "request_timeout_ms": 30_000}, 30)) as client:
            client.metadata([])
            assert not client.call(request).entries[0].error_code
