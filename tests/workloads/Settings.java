import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;

/** Adds a line to the file "runs": its young collector, its heap's limit in MB, and the property "word". */
public class Settings {
    public static void main(String[] args) throws IOException {
        String collector = ManagementFactory.getGarbageCollectorMXBeans().get(0).getName();
        long megabytes = Runtime.getRuntime().maxMemory() >> 20;
        String line = collector.split(" ")[0] + "|" + megabytes + "|" + System.getProperty("word") + "\n";
        Files.write(Paths.get("runs"), line.getBytes(), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }
}
