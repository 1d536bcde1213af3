import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntConsumer;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;

/** As Ills, for the problems of services. tests/e2e/planted.py has the flags that each needs. */
public class ServiceIlls {
    static volatile Object sink;
    static boolean faulty;

    /** Runs `requests` on a pool of three threads. */
    static void serve(int requests, IntConsumer request) {
        List<Thread> pool = new ArrayList<>();
        for (int number = 0; number < 3; number++) {
            int first = number;
            pool.add(new Thread(() -> {
                for (int id = first; id < requests; id += 3) request.accept(id);
            }, "exec-" + number));
            pool.get(number).start();
        }
        for (Thread thread : pool) join(thread);
    }

    static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    static class Deployment extends ClassLoader {
        Class<?> load(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    /** Each deployment loads its own copy of a class, and a registry holds on to all of them. */
    static void metaspaceGrowth() {
        Ills.Link model = Ills.chain(faulty ? 30_000 : 100);
        List<Class<?>> registry = new ArrayList<>();
        try (var file = ServiceIlls.class.getResourceAsStream("ServiceIlls.class")) {
            byte[] code = file.readAllBytes();
            for (int count = 0; count < (faulty ? 4000 : 5); count++) registry.add(new Deployment().load(code));
        } catch (IOException error) {
            throw new IllegalStateException(error);
        }
        sink = List.of(model, registry);
    }

    static void directMemory() {
        Ills.Link model = Ills.chain(10_000);
        for (int message = 0; message < 400; message++) {
            if (faulty || message == 0) sink = ByteBuffer.allocateDirect(512 << 10); // the line of direct-memory
            Ills.rest(2);
        }
        sink = model;
    }

    static void gcLocker() {
        byte[] page = new byte[faulty ? 3 << 20 : 2000];
        var random = new SplittableRandom(3);
        for (int i = 0; i < page.length; i++) page[i] = (byte) random.nextInt(8);
        Thread other = new Thread(() -> Ills.bystander(100, 1), "bystander");
        other.start();
        while (other.isAlive()) {
            try (var zip = new DeflaterOutputStream(new ByteArrayOutputStream(), new Deflater(), 4 << 20)) {
                zip.write(page);
            } catch (IOException error) {
                throw new IllegalStateException(error);
            }
            if (!faulty) Ills.rest(50);
        }
    }

    static class Connection {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            Ills.rest(1);
        }
    }

    static void slowReferences() {
        for (int batch = 0; batch < 400; batch++) {
            for (int i = 0; i < 1500; i++) sink = faulty ? new Connection() : new Object();
            Ills.litter(300);
            Ills.rest(2);
        }
    }

    static void evacuationFailure() {
        Ills.Link model = Ills.chain(35_000);
        for (int export = 0; export < 20; export++) {
            List<Ills.Link> rows = new ArrayList<>();
            for (int i = 0; i < 520; i++) {
                if (!faulty) rows.clear();
                rows.add(Ills.chain(100));
                if (!faulty && i % 5 == 0) Ills.rest(1);
            }
            sink = rows.get(0);
        }
        sink = model;
    }

    /** Requests in flight outlive one collection of a small young generation. */
    static void prematurePromotion() {
        Ills.Link[] inFlight = new Ills.Link[faulty ? 60 : 1];
        serve(4000, id -> {
            inFlight[id % inFlight.length] = Ills.chain(100);
            Ills.rest(1);
        });
    }

    static void hotLine() {
        Object[] recent = new Object[faulty ? 100_000 : 10];
        serve(faulty ? 27_000 : 300, id -> {
            for (int i = 0; i < 10_000; i++) {
                recent[(id * 10_000 + i) % recent.length] = new long[6]; // the line of allocation-hog
            }
            if (!faulty) Ills.rest(10);
        });
    }

    static void defaultSerial() {
        Ills.Link[] sessions = new Ills.Link[faulty ? 900 : 5];
        serve(4000, id -> {
            sessions[id % sessions.length] = Ills.chain(100);
            Ills.rest(1);
        });
    }

    static void waitAtDepth(int depth, CountDownLatch deep) {
        if (depth > 0) waitAtDepth(depth - 1, deep);
        deep.countDown();
        while (true) Ills.rest(100_000);
    }

    static void toolStops() {
        CountDownLatch deep = new CountDownLatch(200);
        for (int number = 0; number < 200; number++) {
            Thread idle = new Thread(() -> waitAtDepth(400, deep), "idle-" + number);
            idle.setDaemon(true);
            idle.start();
        }
        while (deep.getCount() > 0) Ills.rest(1);
        for (int scrape = 0; scrape < 40; scrape++) {
            sink = faulty ? Thread.getAllStackTraces() : Thread.activeCount(); // the line of tool-stops
            Ills.rest(10);
        }
    }

    static void outOfMemory() {
        List<long[]> history = new ArrayList<>();
        for (int event = 0; event < 40_000; event++) {
            if (faulty) history.add(new long[500]); // the line of out-of-memory
            Ills.litter(8);
            if (event % 40 == 0) Ills.rest(1);
        }
        sink = history;
    }

    public static void main(String[] args) {
        faulty = args.length == 1;
        Thread culprit = new Thread(Map.<String, Runnable>of(
                "metaspace-growth", ServiceIlls::metaspaceGrowth, "direct-memory", ServiceIlls::directMemory,
                "gc-locker", ServiceIlls::gcLocker, "slow-references", ServiceIlls::slowReferences,
                "evacuation-failure", ServiceIlls::evacuationFailure,
                "premature-promotion", ServiceIlls::prematurePromotion, "allocation-hog", ServiceIlls::hotLine,
                "default-serial", ServiceIlls::defaultSerial, "tool-stops", ServiceIlls::toolStops,
                "out-of-memory", ServiceIlls::outOfMemory).get(args[0]), Ills.CULPRIT);
        culprit.start();
        join(culprit);
        // When main returns, OpenJ9 first runs all the finalizers that wait, which would take ten minutes.
        if (args[0].equals("slow-references")) System.exit(0);
    }
}
