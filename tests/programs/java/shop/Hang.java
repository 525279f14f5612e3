/* Threads that sleep in known places: in every kind of frame, and behind every kind of lock. */
package shop;

import java.io.File;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class Hang {
    static final class Ledger { String secret = "hunter2"; }
    static final class Stock { }
    static class Tax { int rate() { return 1; } }
    static class OtherTax extends Tax { @Override int rate() { return 2; } }
    static final class SlowToLoad { static { nap(); } }

    interface Work { void run() throws Exception; }

    static final int CALLS_TO_COMPILE = 20000;
    static final CountDownLatch allHold = new CountDownLatch(4);
    static volatile int sink;

    static void nap() {
        try {
            Thread.sleep(Long.MAX_VALUE); /* @nap */
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void meet() throws InterruptedException {
        allHold.countDown();
        while (allHold.getCount() > 0)
            Thread.sleep(1);
    }

    static void enterBoth(Object first, Object second) throws InterruptedException {
        synchronized (first) {
            meet();
            synchronized (second) { sink++; } /* @enter */
        }
    }

    static void lockBoth(ReentrantLock first, ReentrantLock second) throws InterruptedException {
        first.lock();
        meet();
        second.lock(); /* @lock */
    }

    static int innermost(Tax tax) {
        LockSupport.park(); /* @innermost */
        return tax.rate();
    }

    static int middle(Tax tax) {
        return innermost(tax) + 1; /* @middle */
    }

    static int outer(Tax tax) {
        return middle(tax) + 1; /* @outer */
    }

    /* The last call takes the same path as the others, so it stays in the compiled code. */
    static void parkInCompiledCode(CountDownLatch compiled) {
        Tax tax = new Tax();
        for (int i = 0; ; i++) {
            if (i < CALLS_TO_COMPILE)
                LockSupport.unpark(Thread.currentThread());
            else
                compiled.countDown();
            sink = outer(tax);
        }
    }

    static int recurse(int depth) {
        if (depth == 0)
            nap();
        return recurse(depth - 1) + 1;
    }

    static Thread start(String name, Thread.State state, Work work) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        if (state != null)
            await(thread, state);
        return thread;
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state)
            Thread.sleep(1);
    }

    static void startDeadlocks() throws InterruptedException {
        Object ledger = new Ledger(), stock = new Stock();
        ReentrantLock in = new ReentrantLock(), out = new ReentrantLock();
        Thread left = start("left", null, () -> enterBoth(ledger, stock));
        Thread right = start("right", null, () -> enterBoth(stock, ledger));
        Thread north = start("north", null, () -> lockBoth(in, out));
        Thread south = start("south", null, () -> lockBoth(out, in));
        await(left, Thread.State.BLOCKED);
        await(right, Thread.State.BLOCKED);
        await(north, Thread.State.WAITING);
        await(south, Thread.State.WAITING);
        start("joiner", Thread.State.WAITING, left::join);
    }

    static void startNotified() throws InterruptedException {
        Thread notified = start("notified", Thread.State.WAITING, () -> {
            synchronized (Stock.class) {
                Stock.class.wait();
            }
        });
        start("notifier", Thread.State.TIMED_WAITING, () -> {
            synchronized (Stock.class) {
                Stock.class.notify();
                nap();
            }
        });
        await(notified, Thread.State.BLOCKED);
    }

    /* `Hang SLEEPERS` adds that many threads. Once there is a file "deoptimize", it loads a second kind of Tax. */
    public static void main(String[] arguments) throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Thread acceptor = start("acceptor", null, server::accept);
        CountDownLatch compiled = new CountDownLatch(1);
        Thread parked = start("compiled", null, () -> parkInCompiledCode(compiled));
        compiled.await();
        await(parked, Thread.State.WAITING);
        startDeadlocks();
        startNotified();
        start("caf\u00e9 with a long name", Thread.State.TIMED_WAITING, Hang::nap);
        start("\u65e5\u672c \ud83d\ude34", Thread.State.TIMED_WAITING, Hang::nap);
        start("loader", Thread.State.TIMED_WAITING, () -> Class.forName("shop.Hang$SlowToLoad"));
        start("deep", Thread.State.TIMED_WAITING, () -> recurse(900));
        for (int i = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 0; i > 0; i--)
            start("sleeper-" + i, null, Hang::nap);
        while (acceptor.getStackTrace().length == 0 || !acceptor.getStackTrace()[0].getMethodName().endsWith("ccept"))
            Thread.sleep(1);
        System.gc();
        System.out.println("ready");

        while (!new File("deoptimize").exists())
            Thread.sleep(100);
        Class.forName("shop.Hang$OtherTax");
        System.out.println("deoptimized");
    }
}
