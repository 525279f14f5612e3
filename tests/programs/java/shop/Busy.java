/* Work that keeps a CPU busy: `Busy library`, `Busy throw`, `Busy shares` or `Busy reload`. */
package shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

public class Busy {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final AtomicLong hashingTime = new AtomicLong(), sortingTime = new AtomicLong();
    static volatile long sink;

    static void library() {
        Map<String, Set<Long>> orders = new LinkedHashMap<>();
        for (long id = 0; id < 1500; id++)
            orders.computeIfAbsent(String.format("customer-%03d", id % 113), name -> new TreeSet<>()).add(id); /* @format */
        String text = orders.entrySet().stream().sorted(Map.Entry.comparingByKey(Comparator.reverseOrder()))
                          .flatMap(entry -> entry.getValue().stream()).map(Long::toHexString)
                          .collect(Collectors.joining(" "));
        sink += text.replaceAll("[a-f]+", "-").split(" ").length;
    }

    static synchronized int parse(String text, int depth) {
        return depth == 0 ? Integer.parseInt(text) : parse(text, depth - 1) + 1;
    }

    static void throwAndCatch() {
        try {
            sink += parse(sink % 3 == 0 ? "1" : "one", 20);
        } catch (NumberFormatException e) {
            sink++;
        }
    }

    static long hash(long rounds) {
        long state = sink;
        for (long i = 0; i < rounds; i++)
            state = (state ^ state >>> 29) * 0xbf58476d1ce4e5b9L + i;
        return state;
    }

    static long sort(int count) {
        int[] numbers = new Random(sink).ints(count).toArray();
        Arrays.sort(numbers);
        return numbers[0];
    }

    static void task() {
        long start = THREADS.getCurrentThreadCpuTime();
        sink += hash(2000000); /* @hash */
        long middle = THREADS.getCurrentThreadCpuTime();
        sink += sort(20000);
        hashingTime.addAndGet(middle - start);
        sortingTime.addAndGet(THREADS.getCurrentThreadCpuTime() - middle);
    }

    /* After each round of a pool's tasks, it prints the CPU time of their two parts so far. */
    static void shares() throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (;;) {
            pool.invokeAll(Collections.nCopies(6, Executors.callable(Busy::task)));
            System.out.println("times " + hashingTime + " " + sortingTime);
        }
    }

    public static class Red implements Runnable {
        @Override public void run() { for (long i = 0; i < 300000; i++) step(i); }
        static void step(long i) { Thread.holdsLock(Red.class); }
    }

    public static class Blue implements Runnable {
        @Override public void run() { for (long i = 0; i < 300000; i++) step(i); }
        static void step(long i) { Thread.holdsLock(Blue.class); }
    }

    /* Each class is loaded, compiled and unloaded in turn, so that the next one takes its addresses. Only
     * runRed calls Red, and only runBlue calls Blue. */
    static void reload() throws Exception {
        URL[] path = {Busy.class.getProtectionDomain().getCodeSource().getLocation()};
        for (boolean red = true; ; red = !red) {
            try (URLClassLoader loader = new URLClassLoader(path, null)) {
                Class<?> loaded = loader.loadClass(red ? "shop.Busy$Red" : "shop.Busy$Blue");
                Runnable work = (Runnable) loaded.getConstructor().newInstance();
                if (red)
                    runRed(work);
                else
                    runBlue(work);
            }
            System.gc();
        }
    }

    static void runRed(Runnable work) { work.run(); }
    static void runBlue(Runnable work) { work.run(); }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        if (arguments[0].equals("shares"))
            shares();
        if (arguments[0].equals("reload"))
            reload();
        while (arguments[0].equals("throw"))
            throwAndCatch();
        for (;;)
            library();
    }
}
