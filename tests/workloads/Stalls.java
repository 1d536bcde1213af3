import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/**
 * Prints the median time, in microseconds, that an allocating thread stands still for a young collection. Properties:
 * the number of pauses, and of idle threads beside it.
 */
public class Stalls {
    static volatile Object sink;

    public static void main(String[] args) {
        for (int i = Integer.getInteger("threads", 0); i > 0; i--) {
            Thread idle = new Thread(null, LockSupport::park, "idle-" + i, 1 << 17);
            idle.setDaemon(true);
            idle.start();
        }
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        double[] stalls = new double[Integer.getInteger("pauses", 1000)];
        for (int pause = 0; pause < stalls.length; pause++) {
            for (long collections = young.getCollectionCount(); young.getCollectionCount() == collections;) {
                long before = System.nanoTime();
                sink = new byte[16_000];
                stalls[pause] = (System.nanoTime() - before) / 1e3;
            }
        }
        Arrays.sort(stalls);
        System.out.println(stalls[stalls.length / 2]);
    }
}
