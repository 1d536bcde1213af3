/**
 * Allocates arrays of more than half of the heap, one straight after the other. Each has to wait until the one before
 * it has been collected, however fast the collector is.
 */
public class Oversized {
    static volatile Object sink;

    public static void main(String[] args) {
        Thread.currentThread().setName("oversized");
        for (int round = 0; round < 10; round++) {
            sink = new byte[(int) (Runtime.getRuntime().maxMemory() * 0.55)];
            sink = null;
        }
        // Shenandoah reports its pacing when a cycle ends.
        System.gc();
    }
}
