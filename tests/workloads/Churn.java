import java.util.SplittableRandom;

/**
 * Makes garbage beside a live set that keeps changing, so that a collector runs every kind of cycle that it has.
 * Settings are properties: mb to allocate, live MB, the number of explicit collections, and of other safepoints.
 */
public class Churn {
    static volatile Object sink;

    public static void main(String[] args) {
        int megabytes = Integer.getInteger("mb", 300);
        int explicit = Integer.getInteger("explicit", 1);
        int dumps = Integer.getInteger("dumps", 3);
        Object[] live = new Object[Integer.getInteger("live", 20) * 1024];
        var random = new SplittableRandom(1);
        for (int done = 1; done <= megabytes; done++) {
            for (int i = 0; i < 1024; i++) {
                byte[] block = new byte[1008];
                sink = block;
                if (i % 4 == 0) live[random.nextInt(live.length)] = block;
            }
            if (done % 50 == 0) sink = new byte[3 << 20];
            if (explicit > 0 && done % (megabytes / explicit) == megabytes / explicit / 2) System.gc();
            if (dumps > 0 && done % (megabytes / dumps) == 0) sink = Thread.getAllStackTraces();
        }
        System.out.println("done");
    }
}
