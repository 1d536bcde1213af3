import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/** Allocates at a steady, modest rate for some seconds, so that cycles are far apart and the old heap keeps growing. */
public class Tides {
    public static void main(String[] args) {
        Object[][] live = new Object[Integer.getInteger("live", 60) * 1024][];
        var random = new SplittableRandom(1);
        long end = System.nanoTime() + Integer.getInteger("seconds", 5) * 1_000_000_000L;
        // On a slow machine it runs for longer, since the explicit collection and some rounds after it must happen.
        for (int round = 0; round < 2000 || System.nanoTime() < end; round++) {
            for (int i = 0; i < 300; i++) {
                Object[] node = new Object[32];
                for (int j = 0; j < node.length; j++) node[j] = new int[2];
                live[random.nextInt(live.length)] = node;
            }
            if (round == 1000) System.gc();
            LockSupport.parkNanos(1_000_000);
        }
    }
}
