import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;

/** Answers each POST of a statement with its rows. The arguments are a port, and the URL of a REST catalog. */
public class Spark {
  public static void main(String[] args) throws Exception {
    SparkSession spark =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.ui.enabled", "false")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.sql.shuffle.partitions", "1")
            .config("spark.sql.adaptive.enabled", "false")
            .config("spark.sql.codegen.wholeStage", "false")
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.extensions", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
            .config("spark.sql.defaultCatalog", "lake")
            .config("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
            .config("spark.sql.catalog.lake.type", "rest")
            .config("spark.sql.catalog.lake.uri", args[1])
            .config("spark.sql.catalog.lake.cache-enabled", "false")
            .getOrCreate();
    spark.sparkContext().setLogLevel("ERROR");

    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    server.createContext("/", exchange -> {
      int status = 200;
      String answer;
      try {
        SparkSession.setActiveSession(spark);
        String sql = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
        answer = spark.sql(sql).collectAsList().stream().map(row -> row.mkString("\t")).collect(Collectors.joining("\n"));
      } catch (Throwable failure) {
        status = 500;
        answer = failure + "\n" + failure.getCause();
      }
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(answer.getBytes(StandardCharsets.UTF_8));
      exchange.close();
    });
    server.start();
  }
}
