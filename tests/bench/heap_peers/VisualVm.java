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
            System.out.println("object\t" + each.getJavaClass().getName() + "\t" + each.getRetainedSize() + "\t" + hasPath);
        }
        for (JavaClass each : heap.getAllClasses()) {
            System.out.println("class\t" + each.getName() + "\t" + each.getRetainedSizeByClass() + "\t" + each.getAllInstancesSize());
        }
    }
}
