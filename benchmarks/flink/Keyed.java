import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * For each entity and rule, keeps the latest A and the latest A that a B has followed. An index leads each event to
 * only the steps that test its code. The log must be in order.
 */
public class Keyed extends KeyedProcessFunction<String, Peer.Event, String> {
    private record Step(Peer.Rule rule, int slot, int place) {}

    private final List<Peer.Rule> rules;
    private transient Map<String, List<Step>> index;
    private transient ValueState<long[]> state;

    Keyed(List<Peer.Rule> rules) {
        this.rules = rules;
    }

    @Override
    public void open(OpenContext context) {
        state = getRuntimeContext().getState(new ValueStateDescriptor<>("starts", long[].class));
        index = new HashMap<>();
        for (int number = 0; number < rules.size(); number++) {
            Peer.Rule rule = rules.get(number);
            for (int place = 2; place >= 0; place--) {
                index.computeIfAbsent(rule.codes().get(place), code -> new ArrayList<>())
                        .add(new Step(rule, 2 * number, place));
            }
        }
    }

    @Override
    public void processElement(Peer.Event event, Context context, Collector<String> unused) throws IOException {
        // The heap backend hands out the stored array itself, so it needs no update after each change.
        long[] starts = state.value();
        if (starts == null) {
            starts = new long[2 * rules.size()];
            state.update(starts);
        }
        for (Step step : index.getOrDefault(event.code, List.of())) {
            if (step.place == 0) {
                starts[step.slot] = event.time;
            } else if (step.place == 1) {
                starts[step.slot + 1] = starts[step.slot];
            } else if (event.time - starts[step.slot + 1] <= step.rule.seconds()) {
                Peer.fire(event, step.rule);
            }
        }
    }
}
