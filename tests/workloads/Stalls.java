import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/**
 * For each byte on stdin, causes 21 young collections and prints the median time, in microseconds, that the allocating
 * thread was stopped for them. The property "threads" adds idle threads.
 */
public class Stalls {
    static volatile Object sink;

    static double medianStall(GarbageCollectorMXBean young) {
        double[] stalls = new double[21];
        for (int pause = 0; pause < stalls.length; pause++) {
            for (long collections = young.getCollectionCount(); young.getCollectionCount() == collections;) {
                long before = System.nanoTime();
                sink = new byte[16_000];
                stalls[pause] = (System.nanoTime() - before) / 1e3;
            }
        }
        Arrays.sort(stalls);
        return stalls[stalls.length / 2];
    }

    public static void main(String[] args) throws IOException {
        for (int i = Integer.getInteger("threads", 0); i > 0; i--) {
            Thread idle = new Thread(null, LockSupport::park, "idle-" + i, 1 << 17);
            idle.setDaemon(true);
            idle.start();
        }
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        while (System.in.read() >= 0) System.out.println(medianStall(young));
    }
}
