import java.util.concurrent.locks.LockSupport;

/**
 * Allocates by the clock, so that its runs are alike on any machine that keeps up. Settings are properties: the ms for
 * which it runs, the KB that it allocates in each ms, and the KB that it keeps alive.
 */
public class Steady {
    record Link(long value, Link next) { }

    static Link chainOf10Kilobytes() {
        Link head = null;
        for (int i = 0; i < 10 * 1024 / 24; i++) head = new Link(i, head);
        return head;
    }

    public static void main(String[] args) {
        int length = Integer.getInteger("ms", 1000);
        int chains = Integer.getInteger("rate", 200) / 10;
        Link[] live = new Link[Integer.getInteger("live", 2000) / 10];
        long began = System.nanoTime();
        for (int tick = 0; tick < length; tick++) {
            for (int i = 0; i < chains; i++) live[(tick * chains + i) % live.length] = chainOf10Kilobytes();
            LockSupport.parkNanos(began + (tick + 1) * 1_000_000L - System.nanoTime());
        }
    }
}
