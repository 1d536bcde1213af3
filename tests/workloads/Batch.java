/** A job that holds -Dmb megabytes and calls -Ddepth frames deep. If that fails, it says so and still exits with 0. */
public class Batch {
    static int descend(int frames) {
        return frames == 0 ? 0 : 1 + descend(frames - 1);
    }

    public static void main(String[] args) {
        try {
            byte[][] rows = new byte[Integer.getInteger("mb", 0) << 10][1008];
            int done = rows.length + descend(Integer.getInteger("depth", 0));
            System.out.println("finished with " + done);
        } catch (VirtualMachineError error) {
            System.out.println("gave up: " + error);
        }
    }
}
