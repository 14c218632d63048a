import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;

/** One Flink CEP pattern for each rule. A firing is printed once for each A that leads to it. */
public class Patterns {
    static void match(DataStream<Peer.Event> events, List<Peer.Rule> rules) {
        // With one task there is nothing to shuffle, and so all patterns run in one chain.
        DataStream<Peer.Event> keyed = DataStreamUtils.reinterpretAsKeyedStream(
                events.assignTimestampsAndWatermarks(WatermarkStrategy.<Peer.Event>forMonotonousTimestamps()
                        .withTimestampAssigner((event, earlier) -> 1000 * event.time)),
                event -> event.host,
                Types.STRING);
        for (Peer.Rule rule : rules) {
            // Flink's window leaves out its end, and a rule's includes it.
            Pattern<Peer.Event, ?> pattern = Pattern.<Peer.Event>begin("a").where(has(rule.codes().get(0)))
                    .followedBy("b").where(has(rule.codes().get(1)))
                    .followedByAny("c").where(has(rule.codes().get(2)))
                    .within(Duration.ofSeconds(rule.seconds()).plusMillis(1));
            CEP.pattern(keyed, pattern)
                    .flatSelect((match, unused) -> Peer.fire(match.get("c").get(0), rule), Types.STRING);
        }
    }

    private static SimpleCondition<Peer.Event> has(String code) {
        return SimpleCondition.of(event -> event.code.equals(code));
    }
}
