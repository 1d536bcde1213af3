import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * Drops 60 documents of a megabyte, in each of which any part leads to all of it; or with "large", 60 arrays of two.
 * Then it waits for three young collections, and prints the megabytes that are still in use.
 * With "hoard", it fills the heap with large arrays instead.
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

    /** Keeps every other array until the heap is full, which leaves gaps between them. Returns the bytes kept. */
    static long hoard() {
        List<byte[]> kept = new ArrayList<>(1000);
        try {
            for (int i = 0;; i++) {
                sink = new byte[1_000_000];
                kept.add(new byte[i < 20 ? 2_000_000 : 3_000_000]); // hoard
            }
        } catch (OutOfMemoryError full) {
            kept.remove(0);
            sink = kept;
            System.gc();
        }
        long bytes = 0;
        for (byte[] each : kept) bytes += each.length;
        return bytes;
    }

    public static void main(String[] args) throws InterruptedException {
        if (List.of(args).contains("hoard")) {
            System.out.println(hoard());
            return;
        }
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(each -> each.getName().matches("ZGC Minor Cycles|G1 Young Generation")).findFirst().orElseThrow();
        for (int i = 0; i < 60; i++) sink = args.length > 0 ? new byte[2_000_000] : document();
        for (long last = young.getCollectionCount() + 3; young.getCollectionCount() < last; Thread.sleep(1)) {
            for (int i = 0; i < 50; i++) sink = new byte[1000];
        }
        System.out.println(Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() >> 20);
    }
}
