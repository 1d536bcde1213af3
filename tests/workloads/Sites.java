import java.util.ArrayList;
import java.util.List;

/** Allocates known amounts from three methods, and prints each method's name and bytes. */
public final class Sites {
    private static final List<long[]> KEPT = new ArrayList<>();
    static volatile Object sink;

    private Sites() {
    }

    static void churn() {
        sink = new byte[1008];
    }

    static void leak() {
        KEPT.add(new long[1022]);
    }

    static void buffer() {
        sink = new int[(4 << 20) / 4 - 4];
    }

    public static void main(String[] arguments) throws InterruptedException {
        // Sampling begins a moment after the JVM does.
        Thread.sleep(500);
        for (int round = 1; round <= 8000; round++) {
            for (int i = 0; i < 200; i++) {
                churn();
            }
            leak();
            if (round % 100 == 0) {
                buffer();
            }
        }
        Thread asker = new Thread(System::gc, "=1+1");
        asker.start();
        asker.join();
        Thread.sleep(500);
        System.out.println("churn " + 8000L * 200 * 1024 + "\nleak " + 8000L * 8192 + "\nbuffer " + 80L * (4 << 20));
    }
}
