import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** The JVM turns faults into exceptions: null pointers, division by zero and a full stack. */
public class Busy {
    static int lengthOf(int[] array) {
        return array.length;
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static long work(int number) {
        long sum = 0;
        for (int i = 0; i < 60000; i++) {
            try {
                sum += lengthOf(i % 9973 == 9972 ? null : new int[i % 64]) / (i % 7919);
            } catch (NullPointerException | ArithmeticException expected) {
                sum += 1000003;
            }
            if (i % 500 == 0)
                sum += ByteBuffer.allocateDirect(1 + i).get(i);
        }
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            sum += number;
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        long[] sums = new long[6];
        Thread[] threads = IntStream.range(0, sums.length)
            .mapToObj(number -> new Thread(() -> sums[number] = work(number)))
            .toArray(Thread[]::new);
        for (Thread thread : threads)
            thread.start();
        for (Thread thread : threads)
            thread.join();
        System.gc();
        System.out.println(java.util.Arrays.toString(sums));
        System.out.println(new ProcessBuilder("true").start().waitFor());
    }
}
