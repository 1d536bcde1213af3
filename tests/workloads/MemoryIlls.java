import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.Deflater;

/** As Ills, for the problems of memory. tests/e2e/planted.py has the flags that each needs. */
public class MemoryIlls {
    static volatile Object sink;
    static boolean faulty;

    static void deflaters() {
        List<Deflater> sessions = new ArrayList<>();
        byte[] page = new byte[64 << 10];
        new SplittableRandom(1).nextBytes(page);
        byte[] packed = new byte[2 * page.length];
        for (int request = 0; request < 1000; request++) {
            Deflater deflater = new Deflater(1);
            deflater.setInput(page);
            deflater.deflate(packed);
            sessions.add(deflater);
            if (!faulty) deflater.end();
            Ills.rest(3);
        }
        System.out.println(sessions.size());
    }

    static int descend(int depth) {
        return depth == 0 ? 0 : descend(depth - 1) + 1;
    }

    static void threads() {
        for (int request = 0; request < 1500; request++) {
            ExecutorService pool = Executors.newFixedThreadPool(1, task -> new Thread(task, "upload"));
            pool.execute(() -> sink = descend(500)); // the line of threads
            if (!faulty) pool.shutdown();
            Ills.rest(2);
        }
        System.exit(0);
    }

    static void buffers() {
        List<ByteBuffer> unacknowledged = new ArrayList<>();
        for (int message = 0; message < 1000; message++) {
            if (faulty || message < 10) unacknowledged.add(ByteBuffer.allocateDirect(200 << 10));
            Ills.litter(20);
            Ills.rest(4);
        }
        System.out.println(unacknowledged.size());
    }

    /** It holds a fixed amount outside the heap, and makes only garbage, until the kernel kills it. */
    static void overLimit() {
        ByteBuffer index = ByteBuffer.allocateDirect((faulty ? 200 : 1) << 20);
        for (int request = 0; request < 600; request++) {
            Ills.litter(1000);
            Ills.rest(5);
        }
        System.out.println(index.position());
    }

    static void stringTable() {
        String[] names = new String[1_500_000];
        for (int i = 0; i < names.length; i++) names[i] = faulty ? ("column-" + i).intern() : null;
        for (int request = 0; request < 1500; request++) {
            Ills.litter(1000);
            Ills.rest(1);
        }
        sink = names;
    }

    static void softReferences() {
        Map<Integer, SoftReference<Ills.Link>> cache = new HashMap<>();
        for (int key = 0; key < 60_000; key++) {
            cache.put(faulty ? key : key % 10, new SoftReference<>(Ills.chain(10)));
            if (key % 30 == 0) Ills.rest(1);
        }
        sink = cache;
    }

    /** Each caption lies between two images, and so keeps malloc from giving their memory back. */
    static void mallocRetention() {
        // To free a large block makes malloc take blocks of that size from its arenas.
        ByteBuffer.allocateDirect(4 << 20);
        System.gc();
        Ills.rest(100);
        ByteBuffer[][] pages = new ByteBuffer[2][400];
        for (int i = 0; i < pages[0].length; i++) {
            pages[0][i] = ByteBuffer.allocateDirect(faulty ? 512 << 10 : 1);
            pages[1][i] = ByteBuffer.allocateDirect(60_000);
        }
        pages[0] = null;
        System.gc();
        Ills.rest(6000);
        System.out.println(pages[1].length);
    }

    public static void main(String[] args) {
        faulty = args.length == 1;
        Map.<String, Runnable>of(
                "deflaters", MemoryIlls::deflaters, "threads", MemoryIlls::threads, "buffers", MemoryIlls::buffers,
                "over-limit", MemoryIlls::overLimit, "string-table", MemoryIlls::stringTable,
                "soft-references", MemoryIlls::softReferences, "malloc-retention", MemoryIlls::mallocRetention)
                .get(args[0]).run();
    }
}
