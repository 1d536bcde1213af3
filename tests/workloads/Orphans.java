import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * Drops 60 documents of a megabyte, in each of which any part leads to all of it; or with "large", 60 arrays of two.
 * Then it waits for three young collections, and prints the megabytes that are still in use.
 */
public class Orphans {
    static volatile Object sink;

    static Object document() {
        List<Object> parts = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            Object[] part = new Object[128];
            part[0] = parts;
            parts.add(part);
        }
        return parts;
    }

    public static void main(String[] args) throws InterruptedException {
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(each -> each.getName().matches("ZGC Minor Cycles|G1 Young Generation")).findFirst().orElseThrow();
        for (int i = 0; i < 60; i++) sink = args.length > 0 ? new byte[2_000_000] : document();
        for (long last = young.getCollectionCount() + 3; young.getCollectionCount() < last; Thread.sleep(1)) {
            for (int i = 0; i < 50; i++) sink = new byte[1000];
        }
        System.out.println(Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() >> 20);
    }
}
