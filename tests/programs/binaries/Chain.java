public class Chain {
    static volatile int sink;

    static int inner(int value) {
        for (int i = 0; i < 100000; i++)
            value = value * 31 + (i ^ (value >>> 3));
        return value;
    }

    static void outer() {
        for (int i = 0; i < 4000; i++)
            sink = inner(sink);
    }

    public static void main(String[] arguments) {
        outer();
    }
}
