/**
 * One thread, named by the property "name", is slow to reach each safepoint: once compiled, its counted loop has no
 * poll. Run it with -XX:-UseCountedLoopSafepoints.
 */
public class Straggler {
    static volatile long sink;
    static volatile boolean running = true;

    static long mix(int steps, long state) {
        for (int step = 0; step < steps; step++) state = (state ^ state >>> 31) * 0x9E3779B97F4A7C15L + step;
        return state;
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 30_000; i++) sink = mix(1000, i);
        Thread straggler = new Thread(() -> {
            while (running) sink = mix(200_000_000, sink);
        }, System.getProperty("name", "straggler"));
        straggler.start();
        for (int i = 0; i < 4; i++) {
            Thread.sleep(20);
            System.gc();
        }
        running = false;
        straggler.join();
    }
}
