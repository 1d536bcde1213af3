import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/** A small service for the demo: two threads take orders, and a third calls System.gc() now and then. */
public class Shop {
    static final Object[] ORDERS = new Object[200_000];
    static volatile boolean open = true;

    static Thread clerk(String name, int orderBytes) {
        return new Thread(() -> {
            var random = new SplittableRandom(orderBytes);
            while (open) {
                for (int i = 0; i < 1000; i++) ORDERS[random.nextInt(ORDERS.length)] = new byte[orderBytes];
                LockSupport.parkNanos(1_000_000);
            }
        }, name);
    }

    public static void main(String[] args) throws InterruptedException {
        Thread janitor = new Thread(() -> {
            for (int i = 0; i < 4; i++) {
                LockSupport.parkNanos(600_000_000);
                System.gc();
            }
            open = false;
        }, "janitor");
        Thread[] threads = {clerk("checkout", 200), clerk("search", 16), janitor};
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }
}
