import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes to a topic in each codec: a committed transaction, an aborted one, and a committed one. */
public class Produce {
    public static void main(String[] arguments) {
        String brokers = arguments[0], topic = arguments[1];
        for (String codec : List.of(arguments).subList(2, arguments.length)) {
            Map<String, Object> settings = Map.of(
                "bootstrap.servers", brokers,
                "compression.type", codec,
                "linger.ms", 1000,
                "transactional.id", topic + "-java");
            var text = new StringSerializer();
            try (var producer = new KafkaProducer<>(settings, text, text)) {
                producer.initTransactions();
                for (String fate : List.of("first", "aborted", "last")) {
                    producer.beginTransaction();
                    for (int n = 0; n < 40; n++) {
                        String name = "java " + codec + " " + fate + " " + n;
                        String key = n % 2 == 0 ? name : "replaced";
                        var record = new ProducerRecord<>(topic, key, name.repeat(1 + n * n / 9));
                        record.headers().add("number", n % 3 == 0 ? null : new byte[] {(byte) n});
                        producer.send(record);
                    }
                    producer.flush();
                    if (fate.equals("aborted")) {
                        producer.abortTransaction();
                    } else {
                        producer.commitTransaction();
                    }
                }
            }
        }
    }
}
