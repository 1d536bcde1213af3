import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Does what each line of its input says, and answers "ok" and the line. It ends with its input. */
public class Service {
    static volatile Object sink;
    static volatile boolean busy;
    static final List<FileOutputStream> FILES = new ArrayList<>();

    static void allocate(int kilobytes) {
        for (int i = 0; i < kilobytes; i++) sink = new byte[1008];
    }

    static void daemon(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    /** Another thread can close a descriptor at any moment. */
    static String fileOf(int fd) throws IOException {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd", Integer.toString(fd))).toString();
        } catch (NoSuchFileException closed) {
            return "";
        }
    }

    /** As native code can. Needs --add-opens java.base/java.io=ALL-UNNAMED. */
    static void closeDescriptorsOf(String name) throws IOException, ReflectiveOperationException {
        var number = FileDescriptor.class.getDeclaredField("fd");
        number.setAccessible(true);
        for (int fd = 3; fd < 64; fd++) {
            if (fileOf(fd).contains(name)) {
                var descriptor = new FileDescriptor();
                number.setInt(descriptor, fd);
                new FileInputStream(descriptor).close();
            }
        }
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

    static void obey(String verb, String argument) throws IOException, ReflectiveOperationException {
        switch (verb) {
            case "gc" -> System.gc();
            case "allocate" -> allocate(Integer.parseInt(argument) * 1024);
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
            case "close" -> {
                closeDescriptorsOf("memfd:gctap");
                for (String name : argument.split(" ")) FILES.add(new FileOutputStream(name));
            }
            case "write" -> {
                for (FileOutputStream file : FILES) file.write(argument.getBytes("UTF-8"));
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

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        System.out.println("ready " + ProcessHandle.current().pid());
        var input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", 2);
            obey(words[0], words.length > 1 ? words[1] : "");
            System.out.println("ok " + words[0]);
        }
    }
}
