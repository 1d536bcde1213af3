import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** Does what each line of its input says, and answers "ok" and the line. It ends with its input. */
public class Service {
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object sink;
    static volatile boolean busy;

    static void allocate(int kilobytes) {
        for (int i = 0; i < kilobytes; i++) sink = new byte[1008];
    }

    static void daemon(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    /** Says "full" while no allocation can succeed, and lets go when the next line comes. */
    static void fillHeapUntilInput() throws IOException {
        var input = new FileInputStream(FileDescriptor.in);
        var output = new FileOutputStream(FileDescriptor.out);
        byte[] full = "full\n".getBytes("UTF-8");
        output.write(full, 0, 0);
        input.read(full, 0, 0);
        try {
            while (true) sink = new Object[] {sink};
        } catch (OutOfMemoryError expected) {
            output.write(full);
            input.read(full, 0, 1);
        }
        sink = null;
    }

    static void obey(String verb, String argument) throws IOException {
        switch (verb) {
            case "gc" -> System.gc();
            case "allocate" -> allocate(Integer.parseInt(argument) * 1024);
            case "keep" -> {
                for (int i = 0; i < Integer.parseInt(argument); i++) KEPT.add(new byte[1008]);
            }
            case "rename" -> Thread.currentThread().setName(argument);
            case "busy" -> {
                busy = true;
                daemon("busy", () -> {
                    while (busy) {
                        allocate(512);
                        LockSupport.parkNanos(1_000_000);
                    }
                });
            }
            case "rest" -> busy = false;
            case "threads" -> {
                for (int i = 0; i < Integer.parseInt(argument); i++) daemon("idle-" + i, LockSupport::park);
            }
            case "direct" -> {
                for (int i = 0; i < Integer.parseInt(argument); i++) KEPT.add(ByteBuffer.allocateDirect(1 << 20));
            }
            case "deflaters" -> {
                for (int i = 0; i < Integer.parseInt(argument); i++) KEPT.add(new Deflater());
            }
            case "exit" -> System.exit(Integer.parseInt(argument));
            case "halt" -> Runtime.getRuntime().halt(Integer.parseInt(argument));
            case "fill" -> fillHeapUntilInput();
            case "hoard" -> {
                List<byte[]> hoard = new ArrayList<>();
                while (hoard.size() < Integer.MAX_VALUE) hoard.add(new byte[100_000]);
            }
            default -> { }
        }
    }

    public static void main(String[] args) throws IOException {
        System.out.println("ready " + ProcessHandle.current().pid());
        var input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", 2);
            obey(words[0], words.length > 1 ? words[1] : "");
            System.out.println("ok " + words[0]);
        }
    }
}
