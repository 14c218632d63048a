import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectReader;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Usage: Peer keyed|cep RULES LOG. Each line of RULES is `NAME SECONDS A B C`. Prints `TIME ENTITY RULE` for each
 * firing, and then the seconds from the first event to the end of the job.
 */
public class Peer {
    public static class Event {
        public long time;
        public String host;
        public String code;
    }

    record Rule(String name, long seconds, List<String> codes) implements Serializable {
        static Rule parse(String line) {
            List<String> words = List.of(line.split(" "));
            return new Rule(words.get(0), Long.parseLong(words.get(1)), List.copyOf(words.subList(2, 5)));
        }
    }

    private static final ObjectReader JSON = new ObjectMapper().readerFor(Event.class);
    private static final PrintStream OUT = new PrintStream(new BufferedOutputStream(System.out, 1 << 16));
    private static volatile long firstEvent;

    static void fire(Event event, Rule rule) {
        OUT.println(event.time + " " + event.host + " " + rule.name());
    }

    private static Event parse(String line) throws IOException {
        if (firstEvent == 0) {
            firstEvent = System.nanoTime();
        }
        return JSON.readValue(line);
    }

    private static StreamExecutionEnvironment onLoopback() {
        Configuration settings = new Configuration();
        for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address",
                "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")) {
            settings.setString(key, "127.0.0.1");
        }
        settings.setString("pipeline.object-reuse", "true");
        return StreamExecutionEnvironment.createLocalEnvironment(1, settings);
    }

    public static void main(String[] arguments) throws Exception {
        List<Rule> rules = Files.readAllLines(Paths.get(arguments[1])).stream().map(Rule::parse).toList();
        StreamExecutionEnvironment flink = onLoopback();
        FileSource<String> log =
                FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(arguments[2])).build();
        DataStream<Event> events = flink.fromSource(log, WatermarkStrategy.noWatermarks(), "log").map(Peer::parse);
        if (arguments[0].equals("cep")) {
            Patterns.match(events, rules);
        } else {
            events.keyBy(event -> event.host).process(new Keyed(rules));
        }
        flink.execute();
        OUT.println((System.nanoTime() - firstEvent) / 1e9);
        OUT.flush();
        System.exit(0);
    }
}
