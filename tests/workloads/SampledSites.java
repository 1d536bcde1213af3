import com.sun.management.ThreadMXBean;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/** Allocates at known lines, in the way that its argument names. */
public class SampledSites {
    static volatile Object sink;
    static Object kept;

    /** With its header, an object of 64 bytes. */
    static final class Link {
        final Object next;
        long first;
        long second;
        long third;
        long fourth;
        long fifth;
        long sixth;

        Link(Object next) {
            this.next = next;
        }
    }

    static void small() {
        for (int i = 0; i < 8192; i++) sink = new long[14]; // small
    }

    static void medium() {
        for (int i = 0; i < 16; i++) sink = new int[16_380]; // medium
    }

    static void huge() {
        sink = new byte[(3 << 20) - 16]; // huge
    }

    /** The three take turns, and it prints the bytes of each by the JVM's count. */
    static void mix(int rounds) {
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Runnable[] sites = {SampledSites::small, SampledSites::medium, SampledSites::huge};
        long[] bytes = new long[sites.length];
        for (int round = 0; round < rounds; round++) {
            for (int site = 0; site < sites.length; site++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                sites[site].run();
                bytes[site] += threads.getCurrentThreadAllocatedBytes() - before;
            }
            LockSupport.parkNanos(1_000_000);
        }
        System.out.println(bytes[0] + " " + bytes[1] + " " + bytes[2]);
    }

    /** Keeps this many megabytes beside as much garbage, and waits for a line of input. */
    static void leak(int megabytes) throws java.io.IOException {
        for (int done = 0; done < megabytes; done++) {
            for (int i = 0; i < 16_384; i++) kept = new Link(kept); // leak
            small();
        }
        System.gc();
        System.out.println("ready " + ProcessHandle.current().pid());
        System.in.read();
    }

    /** Each bit of the path chooses a line, so that each path has a stack of its own. */
    static void branch(int path, int depth) {
        if (depth == 0) {
            sink = new byte[30_000];
        } else if (path % 2 == 0) {
            branch(path / 2, depth - 1);
        } else {
            branch(path / 2, depth - 1);
        }
    }

    /** Is defined again and again, as a class that can be unloaded. */
    public static final class Passing implements IntConsumer {
        @Override
        public void accept(int path) {
            branch(path, 17);
        }
    }

    /** Prints the bytes of its arrays. */
    static void stacks(int count) throws Exception {
        byte[] code = SampledSites.class.getResourceAsStream("SampledSites$Passing.class").readAllBytes();
        IntConsumer passing = null;
        for (int path = 0; path < count; path++) {
            if (path % 50 == 0) {
                Class<?> type = MethodHandles.lookup().defineHiddenClass(code, true).lookupClass();
                passing = (IntConsumer) type.getConstructor().newInstance();
                Thread.sleep(Integer.getInteger("rest", 0));
            }
            passing.accept(path);
            if (path % 5000 == 0) System.gc();
        }
        System.out.println(count * 30_016L);
    }

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[1]);
        Runnable garbage = () -> {
            for (int i = 0; i < count; i++) small();
        };
        switch (args[0]) {
            case "mix" -> mix(count);
            case "leak" -> leak(count);
            case "stacks" -> stacks(count);
            case "huge" -> {
                for (int i = 0; i < count; i++) huge();
            }
            case "hoard" -> {
                byte[][] hoard = new byte[count][];
                for (int i = 0; i < count; i++) hoard[i] = new byte[(2 << 20) - 16]; // hoard
                kept = hoard;
                System.gc();
            }
            case "threads" -> {
                for (int i = 0; i < 500; i++) {
                    Thread thread = new Thread(garbage);
                    thread.start();
                    thread.join();
                }
            }
            case "virtual" -> ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, garbage)).join();
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
