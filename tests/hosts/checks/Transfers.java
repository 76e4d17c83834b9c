import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Collects garbage and takes null-pointer faults while reads are in flight. With an argument, it reads too early. */
public class Transfers {
    static final int COUNT = 1 << 14;

    static native void open(int count);
    static native void startRead(ByteBuffer target);
    static native void readArray(int[] target);
    static native void finish();
    static native void close();

    static int faults(int[][] arrays) {
        int count = 0;
        for (int i = 0; i < 100_000; i++) {
            try {
                arrays[i % 5000 == 4999 ? 1 : 0][0]++;
            } catch (NullPointerException expected) {
                count++;
            }
        }
        return count;
    }

    public static void main(String[] arguments) {
        System.load(System.getProperty("native"));
        open(COUNT);
        ByteBuffer direct = ByteBuffer.allocateDirect(4 * COUNT).order(ByteOrder.nativeOrder());
        long sum = 0;
        for (int round = 0; round < 5; round++) {
            startRead(direct);
            sum += faults(new int[][] {{0}, null});
            System.gc();
            if (arguments.length == 0) finish();
            sum += direct.getInt(4 * (COUNT / 2));
            int[] array = new int[COUNT];
            readArray(array);
            sum += array[COUNT - 1];
        }
        close();
        System.out.println(sum);
    }
}
