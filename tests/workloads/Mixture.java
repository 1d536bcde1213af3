import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Makes garbage of all ages on three threads, and stores young objects into an old table. Its objects are arrays, which
 * even an interpreter makes quickly. It says "ready" and waits for a line; then it works, says "ok go", and waits for
 * its input to end.
 *
 * <p>Settings are properties: the MB that each thread allocates, the calls of System.gc() at the end, and whether it
 * switches verbose GC on, or off, when half of the work is done.
 */
public class Mixture {
    static final int ARRAY_BYTES = 2000;
    static final Object[][] TABLE = new Object[64][4096];
    static volatile Object sink;

    static void work(int seed, int megabytes) {
        var random = new SplittableRandom(seed);
        for (int i = 0; i < megabytes * (1 << 20) / ARRAY_BYTES; i++) {
            byte[] array = new byte[ARRAY_BYTES - 8]; // the line that allocates most
            if (i % 4 == 0) TABLE[random.nextInt(64)][64 * random.nextInt(64)] = array;
            if (i % 8000 == 0) sink = new long[100_000];
        }
    }

    static void workOnThreads(int megabytes) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int number = 0; number < 3; number++) {
            int seed = number;
            threads.add(new Thread(() -> work(seed, megabytes), "mixer <" + number + "> \"&\" \u00e9"));
            threads.get(number).start();
        }
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        int megabytes = Integer.getInteger("mb", 100);
        System.out.println("ready " + ProcessHandle.current().pid());
        System.in.read();
        workOnThreads(megabytes / 2);
        if (System.getProperty("verbose") != null) {
            ManagementFactory.getMemoryMXBean().setVerbose(Boolean.getBoolean("verbose"));
        }
        workOnThreads(megabytes / 2);
        for (int call = Integer.getInteger("calls", 2); call > 0; call--) System.gc(); // the line that calls
        System.out.println("ok go");
        System.in.readAllBytes();
    }

    /** As an agent, it allocates 100 MB before the program starts. */
    public static void premain(String options) {
        work(0, 100);
    }
}
