import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Has the problem named by its first argument, in a heap of 128 MB. With a second argument, "control", it does the same
 * kind of work in a way that does no harm. The property "culprit" names the thread that does the work.
 */
public class Ills {
    record Link(long value, Link next) { }

    static final String CULPRIT = System.getProperty("culprit", "culprit");
    static volatile Object sink;
    static volatile long digest;
    static boolean faulty;

    static void rest(int milliseconds) {
        LockSupport.parkNanos(milliseconds * 1_000_000L);
    }

    static void litter(int kilobytes) {
        for (int i = 0; i < kilobytes * 2; i++) sink = new long[62];
    }

    /** As a list, which no collector can copy in parallel. */
    static Link chain(int kilobytes) {
        Link head = null;
        for (int i = 0; i < kilobytes * 1024 / 24; i++) head = new Link(i, head);
        return head;
    }

    static void bystander(int megabytes, int restAfterEach) {
        for (int i = 0; i < megabytes; i++) {
            litter(1024);
            rest(restAfterEach);
        }
    }

    static long mix(int length, long state) {
        for (int i = 0; i < length; i++) state = Long.rotateLeft(state, 7) * 31 + i;
        return state;
    }

    static void slowToStop() {
        for (int i = 0; i < 30_000; i++) digest = mix(1000, digest);
        Thread other = new Thread(() -> bystander(500, 1), "bystander");
        other.start();
        while (other.isAlive()) digest = mix(faulty ? 80_000_000 : 1000, digest);
    }

    static void explicitGc() {
        Link index = chain(faulty ? 20_000 : 100);
        for (int request = 0; request < 8; request++) {
            if (faulty || request == 0) System.gc(); // the line of explicit-gc
            bystander(10, 10);
        }
        sink = index;
    }

    static void allocationHog() {
        new Thread(() -> bystander(300, 2), "bystander").start();
        Link[] pending = new Link[faulty ? 100 : 1];
        for (int i = 0; i < (faulty ? 72_000 : 1000); i++) {
            pending[i % pending.length] = chain(100);
            if (!faulty) rest(1);
        }
    }

    static void largeObjects() {
        Link index = chain(faulty ? 6000 : 100);
        for (int frame = 0; frame < (faulty ? 2400 : 40); frame++) {
            sink = new int[1_300_000]; // the line of large-objects
            if (!faulty) rest(30);
        }
        sink = index;
    }

    /** The control's cache fills early, and then turns over, so that its garbage reaches the old generation. */
    static void heapGrowth() {
        Map<Integer, byte[]> sessions = new HashMap<>();
        for (int id = 0; id < 25_000; id++) {
            sessions.put(faulty ? id : id % 2500, new byte[4000]); // the line of heap-growth
            litter(16);
            if (id % 16 == 0) rest(1);
        }
        sink = sessions;
    }

    static void cardStorm() {
        Object[][] grid = new Object[1000][10_000];
        var random = new SplittableRandom(7);
        for (int step = 0; step < 300; step++) {
            Object mark = new Object();
            for (int i = 0; i < (faulty ? 6000 : 5); i++) grid[random.nextInt(1000)][random.nextInt(10_000)] = mark;
            litter(3000);
            if (!faulty) rest(5);
        }
    }

    /** Allocates flat out beside live data that is slow to mark, or at its ease. */
    static void allocationStall() {
        Link index = chain(faulty ? 40_000 : 100);
        bystander(faulty ? 1000 : 100, faulty ? 0 : 15);
        sink = index;
    }

    static void gcThrash() {
        List<Link> live = new ArrayList<>();
        for (int i = 0; i < (faulty ? 104 : 2); i++) live.add(chain(1024));
        bystander(200, faulty ? 0 : 5);
        sink = live;
    }

    /** Wants a whole processor, however fast that is. The problem is a quota, which the test sets. */
    static void cpuThrottled() {
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end;) digest = mix(1000, digest);
    }

    public static void main(String[] args) throws InterruptedException {
        faulty = args.length == 1;
        Thread culprit = new Thread(Map.<String, Runnable>of(
                "slow-to-stop", Ills::slowToStop, "explicit-gc", Ills::explicitGc,
                "allocation-hog", Ills::allocationHog, "large-objects", Ills::largeObjects,
                "heap-growth", Ills::heapGrowth, "card-storm", Ills::cardStorm,
                "allocation-stall", Ills::allocationStall, "gc-thrash", Ills::gcThrash,
                "cpu-throttled", Ills::cpuThrottled).get(args[0]), CULPRIT);
        culprit.setUncaughtExceptionHandler((thread, error) -> Runtime.getRuntime().halt(3));
        culprit.start();
        culprit.join();
    }
}
