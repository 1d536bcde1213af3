import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;

/** Holds memory in each of the usual ways, in known amounts. Each line of input is a word and a count. */
public class Hoards {
    static final String SECRET = "hunter2-";
    static final Map<String, Session> sessions = new ConcurrentHashMap<>();
    static final ThreadLocal<List<long[]>> history = ThreadLocal.withInitial(ArrayList::new);
    static final Map<Integer, Order> byNumber = new HashMap<>();
    static final List<Order> byAge = new LinkedList<>();
    static final List<SoftReference<byte[]>> pictures = new ArrayList<>();
    static final List<Object> plugins = new ArrayList<>();

    static class Session {
        final byte[] cart = new byte[1000];
        long lastSeen;
    }

    static class Order {
        final int[] lines = new int[250];
    }

    /** Fields of every width in three classes, which each JDK packs in its own way. */
    static class Odd {
        byte flag;
    }

    static class Odder extends Odd {
        long time;
        Object name;
        short code;
    }

    static class Oddest extends Odder {
        boolean done;
        char letter;
    }

    public static class Plugin {
        static final byte[] tables = new byte[1 << 20];
    }

    static void inThread(String name, Runnable work) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(1);
        Thread thread = new Thread(() -> {
            work.run();
            done.countDown();
            sleep();
        }, name);
        thread.setDaemon(true);
        thread.start();
        done.await();
    }

    static void sleep() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
    }

    static void remember(int count) {
        for (int i = 0; i < count; i++) {
            history.get().add(new long[125]);
        }
    }

    static void importRows(int count, CountDownLatch done) {
        List<char[]> rows = new ArrayList<>();
        while (rows.size() < count) {
            rows.add(new char[500]);
        }
        done.countDown();
        sleep();
        System.out.println(rows.size());
    }

    static void addOne(String what) throws Exception {
        if (what.equals("sessions")) {
            sessions.put(SECRET + sessions.size(), new Session());
        } else if (what.equals("orders")) {
            byNumber.put(byAge.size(), new Order());
            byAge.add(byNumber.get(byAge.size()));
        } else if (what.equals("pictures")) {
            pictures.add(new SoftReference<>(new byte[1 << 20]));
        } else if (what.equals("plugins")) {
            URL[] classes = {Hoards.class.getProtectionDomain().getCodeSource().getLocation()};
            plugins.add(new URLClassLoader(classes, null).loadClass("Hoards$Plugin").getConstructor().newInstance());
        } else if (what.equals("odd")) {
            plugins.add(new Object[] {new Odd(), new Odder(), new Oddest(), new short[plugins.size() % 9]});
        }
    }

    static void add(String what, int count) throws Exception {
        if (what.equals("history")) {
            for (int i = 0; i < 8; i++) {
                inThread("worker-" + i, () -> remember(count / 8));
            }
        } else if (what.equals("rows")) {
            CountDownLatch done = new CountDownLatch(1);
            Thread thread = new Thread(() -> importRows(count, done), "<b>impört\u20ac\u001b[0m");
            thread.setDaemon(true);
            thread.start();
            done.await();
        }
        for (int i = 0; i < count; i++) {
            addOne(what);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready " + ManagementFactory.getRuntimeMXBean().getName().split("@")[0]);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            add(words[0], Integer.parseInt(words[1]));
            System.out.println("ok " + words[0]);
        }
    }
}
