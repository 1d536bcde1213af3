import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Random;

/**
 * Makes garbage beside a live set that keeps changing, and prints how often each collector says that it ran.
 * Settings are properties: mb to allocate, live MB, and the number of explicit collections. It compiles on JDK 8.
 */
public class CountedChurn {
    static volatile Object sink;

    public static void main(String[] args) {
        int megabytes = Integer.getInteger("mb", 200);
        int explicit = Integer.getInteger("explicit", 2);
        Object[] live = new Object[Integer.getInteger("live", 20) * 1024];
        Random random = new Random(1);
        for (int done = 1; done <= megabytes; done++) {
            for (int i = 0; i < 1024; i++) {
                byte[] block = new byte[1008];
                sink = block;
                if (i % 4 == 0) live[random.nextInt(live.length)] = block;
            }
            // The last of these empties the heap, so that no collection follows the counting.
            if (explicit > 0 && done % (megabytes / explicit) == 0) {
                sink = Thread.getAllStackTraces();
                if (done == megabytes) live = null;
                System.gc();
            }
        }
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            System.out.println("collections " + collector.getCollectionCount() + " " + collector.getName());
        }
    }
}
