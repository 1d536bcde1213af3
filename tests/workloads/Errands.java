import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** Runs each line of its input on a thread of that name, and answers "ok" and the line. It compiles for JDK 8. */
public class Errands {
    static final List<Object> BUFFERS = new ArrayList<>();
    static volatile Object sink;
    static volatile long total;

    static long scramble(int rounds, long seed) {
        for (int round = 0; round < rounds; round++) seed = seed * 63 ^ seed >>> 5;
        return seed;
    }

    /** Once compiled, the loop has no poll, so this thread is late for the stops that another asks for. */
    static void dawdle() {
        for (int i = 0; i < 30_000; i++) total = scramble(1000, i);
        Thread asker = new Thread(() -> {
            for (int i = 0; i < 5; i++) sink = Thread.getAllStackTraces();
        });
        asker.start();
        while (asker.isAlive()) total = scramble(30_000_000, total); // dawdle
    }

    /** Leaves the threads as the kernel knows them under most updates of JDK 8. */
    static void unname() throws Exception {
        for (File task : new File("/proc/self/task").listFiles()) {
            Files.write(new File(task, "comm").toPath(), "java".getBytes("UTF-8"));
        }
    }

    static void run(String errand) throws Exception {
        List<Object> hoard = new ArrayList<>();
        if (errand.equals("collect")) System.gc(); // collect
        if (errand.equals("dump")) sink = Thread.getAllStackTraces(); // dump
        if (errand.equals("dawdle")) dawdle();
        if (errand.equals("unname")) unname();
        if (errand.equals("buffer")) BUFFERS.add(ByteBuffer.allocateDirect(3 << 20));
        for (int i = 0; errand.equals("allocate") && i < 64 * 1024; i++) sink = new byte[1008]; // allocate
        while (errand.equals("hoard")) hoard.add(new byte[100_000]); // hoard
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready " + new File("/proc/self").getCanonicalFile().getName());
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = lines.readLine()) != null;) {
            String errand = line;
            Thread thread = new Thread(() -> {
                try {
                    run(errand);
                } catch (Exception failure) {
                    throw new IllegalStateException(failure);
                }
            }, errand);
            thread.start();
            thread.join();
            System.out.println("ok " + errand);
        }
    }
}
