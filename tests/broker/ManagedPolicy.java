import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings as managed services do, for topics whose names start with one of three words. */
public class ManagedPolicy implements CreateTopicPolicy {
    /** The settings that MSK Serverless documents as editable. */
    private static final Set<String> FEW = Set.of(
        "cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.type",
        "retention.bytes", "retention.ms");

    public void validate(RequestMetadata request) {
        String topic = request.topic();
        request.configs().forEach((name, value) -> {
            if (topic.startsWith("capped")) {
                refuseIf(name.equals("unclean.leader.election.enable"));
                refuseIf(name.equals("max.message.bytes") && Long.parseLong(value) > 8388608);
                refuseIf(name.equals("max.compaction.lag.ms") && Long.parseLong(value) < 604800000);
            } else if (topic.startsWith("few")) {
                if (!FEW.contains(name)) throw new InvalidConfigurationException("Cannot set " + name);
                refuseIf(name.equals("max.message.bytes") && Long.parseLong(value) > 8388608);
            } else if (topic.startsWith("small")) {
                refuseIf(!FEW.contains(name) || value.equals("compact,delete"));
                refuseIf(name.equals("max.message.bytes") && Long.parseLong(value) > 300000);
                refuseIf(name.equals("retention.ms") && (value.equals("-1") || Long.parseLong(value) > 2592000000L));
            }
        });
    }

    private static void refuseIf(boolean refused) {
        if (refused) throw new PolicyViolationException("Request parameters do not satisfy the configured policy.");
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
