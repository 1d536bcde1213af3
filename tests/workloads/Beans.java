import com.sun.management.GarbageCollectionNotificationInfo;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryUsage;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

/**
 * Collects, allocates a little more, and prints what the management beans say, which OpenTelemetry's conventions go by.
 * It then waits for the end of its input. Its argument is how many MB to allocate first.
 */
public class Beans {
    static final Map<String, Long> NOTIFIED = new ConcurrentHashMap<>();
    static final Object[] KEPT = new Object[4096];

    static void allocate(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) KEPT[i % KEPT.length] = new byte[1008];
    }

    static long sum(Iterable<Long> counts) {
        long sum = 0;
        for (long count : counts) sum += count;
        return sum;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        var collectors = ManagementFactory.getGarbageCollectorMXBeans();
        for (GarbageCollectorMXBean collector : collectors) {
            ((NotificationEmitter) collector).addNotificationListener((notification, unused) -> {
                var info = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
                NOTIFIED.merge(info.getGcName() + "|" + info.getGcAction(), 1L, Long::sum);
            }, null, null);
        }
        allocate(Integer.parseInt(args[0]));
        System.gc();
        allocate(6);
        while (sum(NOTIFIED.values()) < collectors.stream().mapToLong(each -> each.getCollectionCount()).sum()) {
            Thread.sleep(10);
        }
        NOTIFIED.forEach((names, count) -> System.out.println("gc|" + names + "|" + count));
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            MemoryUsage now = pool.getUsage();
            MemoryUsage collected = pool.getCollectionUsage();
            System.out.printf("pool|%s|%s|%d|%d|%d|%d%n", pool.getName(), pool.getType().name(), now.getUsed(),
                now.getCommitted(), now.getMax(), collected == null ? -1 : collected.getUsed());
        }
        System.out.println("done");
        System.in.read();
    }
}
