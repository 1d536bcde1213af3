import java.lang.invoke.MethodHandles;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** A thread named "culprit" troubles the collector at a known line, in the way that the first argument names. */
public class Troubles {
    static final List<Object> KEPT = new ArrayList<>();
    static final Semaphore FINALIZING = new Semaphore(0);
    static volatile Object sink;
    static volatile boolean done;
    static volatile long total;

    static final class Filler { }

    @SuppressWarnings({"deprecation", "removal"})
    static final class Finalized {
        @Override
        protected void finalize() {
            FINALIZING.release();
            while (!done) LockSupport.park();
        }
    }

    static void ask() {
        for (int i = 0; i < 3; i++) System.gc(); // ask
    }

    static void dump() {
        sink = Thread.getAllStackTraces(); // dump
    }

    static long spin(int rounds, long state) {
        for (int i = 0; i < rounds; i++) state = state * 31 + (state >>> 7);
        return state;
    }

    /** Sleeps after each long loop, so that a stack which is taken late shows another line. */
    static void straggle() {
        while (!done) {
            total = spin(30_000_000, total); // straggle
            LockSupport.parkNanos(1_000_000);
        }
    }

    static void outrun() {
        for (int i = 0; i < 300; i++) sink = new byte[5_000_000]; // outrun
    }

    static void compress() {
        byte[] input = new byte[1 << 18];
        var random = new Random(1);
        for (int i = 0; i < input.length; i++) input[i] = (byte) random.nextInt(8);
        byte[] output = new byte[input.length];
        Deflater deflater = new Deflater(9);
        while (!done) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
            LockSupport.parkNanos(1_000_000);
        }
    }

    static void allocate(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) sink = new byte[1008]; // allocate
    }

    static void dropBuffers() {
        for (int i = 0; i < 20; i++) sink = ByteBuffer.allocateDirect(1 << 20); // dropBuffers
    }

    static void exhaust(String memory) throws Exception {
        byte[] code = Troubles.class.getResourceAsStream("Troubles$Filler.class").readAllBytes();
        List<Object> hoard = memory.equals("full") ? KEPT : new ArrayList<>();
        while (!done) {
            switch (memory) {
                case "direct" -> hoard.add(ByteBuffer.allocateDirect(1 << 20)); // direct
                case "metaspace" -> hoard.add(MethodHandles.lookup().defineHiddenClass(code, true)); // metaspace
                case "thread" -> new Thread(null, Troubles::dump, "vast", 1L << 60).start(); // thread
                case "full" -> hoard.set(0, new Object[] {hoard.get(0)}); // full
                default -> hoard.add(new byte[100_000]); // heap
            }
        }
    }

    /** Leaves 100 objects waiting for their finalizers, and prints the JVM's own figures. */
    static void gauges() throws InterruptedException {
        for (int i = 0; i < 5; i++) KEPT.add(ByteBuffer.allocateDirect(1 << 20));
        for (int i = 0; i < 101; i++) sink = new Finalized();
        sink = null;
        var memory = ManagementFactory.getMemoryMXBean();
        var classes = ManagementFactory.getClassLoadingMXBean();
        var direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
        var pools = ManagementFactory.getMemoryPoolMXBeans();
        System.gc();
        FINALIZING.acquire();
        while (memory.getObjectPendingFinalizationCount() < 100) Thread.sleep(1);
        for (var pool : pools) {
            if (pool.getName().equals("Metaspace")) System.out.println(pool.getUsage().getUsed());
        }
        for (var pool : direct) {
            if (pool.getName().equals("direct")) System.out.println(pool.getTotalCapacity());
        }
        System.out.println(memory.getObjectPendingFinalizationCount());
        System.out.println(classes.getLoadedClassCount());
    }

    /** Prints how much the old generation has grown. */
    static void promote() {
        for (var pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (!pool.getName().endsWith(" Gen")) continue;
            System.gc();
            long before = pool.getUsage().getUsed();
            for (int i = 0; i < 20 * 1024; i++) KEPT.add(new byte[1008]);
            allocate(100);
            System.out.println(pool.getUsage().getUsed() - before);
        }
    }

    static void trouble(String[] args) throws Exception {
        switch (args[0]) {
            case "ask" -> ask();
            case "dump" -> dump();
            case "straggle" -> straggle();
            case "outrun" -> outrun();
            case "compress" -> compress();
            case "buffers" -> dropBuffers();
            case "gauges" -> gauges();
            case "die" -> exhaust(args[1]);
            case "survive" -> {
                try {
                    exhaust(args[1]);
                } catch (OutOfMemoryError error) {
                    error.printStackTrace();
                }
            }
            case "promote" -> promote();
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    public static void main(String[] args) throws Exception {
        KEPT.add(null);
        if (args[0].equals("straggle")) {
            for (int i = 0; i < 30_000; i++) total = spin(1000, total + 1);
        }
        Runnable work = () -> {
            try {
                trouble(args);
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        };
        Thread culprit = Boolean.getBoolean("virtual")
            ? (Thread) Class.forName("java.lang.Thread$Builder").getMethod("unstarted", Runnable.class)
                .invoke(Thread.class.getMethod("ofVirtual").invoke(null), work)
            : new Thread(work);
        culprit.setName("culprit");
        culprit.setDaemon(true);
        culprit.start();
        if (args[0].equals("straggle") || args[0].equals("compress")) {
            for (int i = 0; i < 5; i++) {
                Thread.sleep(40);
                allocate(10);
                Thread.sleep(40);
                dump();
            }
            done = true;
        }
        culprit.join();
        KEPT.clear();
    }
}
