import java.io.File;
import java.io.IOException;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;

/** Has VisualVM's library find what `gctap heap` does: the objects that retain most, their paths, and the classes. */
public class VisualVm {
    public static void main(String[] arguments) throws IOException {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        for (Instance each : heap.getBiggestObjectsByRetainedSize(200)) {
            boolean hasPath = each.getNearestGCRootPointer() != null;
            System.out.printf("object\t%s\t%d\t%b%n", each.getJavaClass().getName(), each.getRetainedSize(), hasPath);
        }
        for (JavaClass each : heap.getAllClasses()) {
            long bytes = each.getAllInstancesSize();
            System.out.printf("class\t%s\t%d\t%d%n", each.getName(), each.getRetainedSizeByClass(), bytes);
        }
    }
}
