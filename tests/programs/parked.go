// Goroutines that wait in every common way. It builds with Go 1.16 and later.
//
//	parked         parks them; SIGQUIT makes Go print every frame
//	parked crash   prints them at once, and dumps core
//	parked churn   two pairs of goroutines keep waking each other, each time below another chain of calls
package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

var accounts, ledger sync.Mutex
var never = make(chan int)

func lockBoth(first, second *sync.Mutex, held *sync.WaitGroup) {
	first.Lock()
	held.Done()
	held.Wait()
	second.Lock() // @SECOND
}

func leak(own chan int) {
	<-own // @LEAK
}

func sender(own chan int) { own <- 1 }

func chooser() {
	select {
	case <-never:
	case <-time.After(time.Hour):
	}
}

func sleeper() { time.Sleep(time.Hour) }

func pinned() {
	runtime.LockOSThread()
	<-never
}

func listener() {
	news := sync.NewCond(&sync.Mutex{})
	news.L.Lock()
	news.Wait()
}

func acceptor(socket net.Listener) {
	socket.Accept() // @ACCEPT
}

//go:noinline
func deep(depth int) int {
	if depth == 0 {
		return <-never
	}
	return deep(depth-1) + 1
}

type turn struct{ give, take chan int }

//go:noinline
func (t turn) pass() {
	t.give <- 1
	<-t.take
}

//go:noinline
func redOuter(t turn) { redInner(t) }

//go:noinline
func redInner(t turn) { t.pass() }

//go:noinline
func blueOuter(t turn) { blueInner(t) }

//go:noinline
func blueInner(t turn) { t.pass() }

func churn() {
	t := turn{make(chan int), make(chan int)}
	go func() {
		for {
			t.take <- <-t.give
		}
	}()
	for {
		redOuter(t)
		blueOuter(t)
	}
}

func park() {
	var held sync.WaitGroup
	held.Add(2)
	go lockBoth(&accounts, &ledger, &held)
	go lockBoth(&ledger, &accounts, &held)
	for i := 0; i < 2000; i++ {
		go leak(make(chan int)) // @START
	}
	go sender(make(chan int))
	go chooser()
	go sleeper()
	go pinned()
	go listener()
	go deep(3000)
	socket, err := net.Listen("unix", fmt.Sprint("socket", os.Getpid()))
	if err != nil {
		panic(err)
	}
	go acceptor(socket)
}

// Whether all goroutines but the caller, which comes first, have reached their last waits.
func isSettled(dump []byte) bool {
	others := dump[bytes.Index(dump, []byte("\n\n")):]
	return !regexp.MustCompile(`\[(runnable|running|syscall|preempted|copystack)|WaitGroup\).Wait`).Match(others)
}

func main() {
	if os.Args[len(os.Args)-1] == "churn" {
		go churn()
		go churn()
	} else {
		debug.SetGCPercent(-1)
		debug.SetTraceback("system")
		park()
		buffer := make([]byte, 16<<20)
		for !isSettled(buffer[:runtime.Stack(buffer, true)]) {
			time.Sleep(10 * time.Millisecond)
		}
	}
	fmt.Println("ready")
	if os.Args[len(os.Args)-1] == "crash" {
		debug.SetTraceback("crash")
		panic("as asked")
	}
	time.Sleep(2 * time.Minute)
}
