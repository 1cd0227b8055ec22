import com.segment.analytics.Analytics;
import com.segment.analytics.kotlin.core.Configuration;
import com.segment.analytics.kotlin.core.Telemetry;
import com.segment.analytics.kotlin.core.compat.ConfigurationBuilder;
import com.segment.analytics.kotlin.core.compat.JavaAnalytics;
import com.segment.analytics.kotlin.core.utilities.InMemoryStorageProvider;
import com.segment.analytics.messages.TrackMessage;
import java.util.Map;

/** usage: java Send.java HOST COUNT. It sends with the Java and Kotlin SDKs, and runs until it is stopped. */
public class Send {
  public static void main(String[] args) throws InterruptedException {
    String host = args[0];
    int count = Integer.parseInt(args[1]);

    Analytics java = Analytics.builder("java-key").endpoint("https://" + host).build();

    Telemetry.INSTANCE.setEnable(false); // It would report to Segment.
    Configuration configuration = new ConfigurationBuilder("kotlin-key")
        .setApplication("test")
        .setApiHost(host + "/v1")
        .setCdnHost(host) // Either may lack its /v1.
        .setFlushInterval(1)
        .build();
    configuration.setStorageProvider(new InMemoryStorageProvider());
    JavaAnalytics kotlin = new JavaAnalytics(configuration);

    for (int n = 0; n < count; n++) {
      Map<String, Object> properties = Map.of("n", n, "note", "h\u00e9llo \ud83d\ude00");
      java.enqueue(TrackMessage.builder("Counted").userId("u1").properties(properties));
      kotlin.track("Counted", properties);
    }
    java.flush();
    kotlin.flush();
    Thread.currentThread().join();
  }
}
