// Stacks that pass between a goroutine's stack and its thread's: Go calls C, which calls back into Go; a thread
// of C's calls Go; the runtime works on the system stack; a C handler runs for a fault in C; a deferred function
// runs for a fault in Go.
//
// Build normal: CGO_ENABLED=1 GOCACHE=${SUITE:-$PWD}/go-cache GOPATH=$PWD/go GOPROXY=off go build -o $OUT $SRC
// Build stripped: CGO_ENABLED=1 GOCACHE=${SUITE:-$PWD}/go-cache GOPATH=$PWD/go GOPROXY=off go build -ldflags '-s -w' -o $OUT $SRC
// Start: GODEBUG=asyncpreemptoff=1 GOGC=off GOMAXPROCS=8 exec $OUT
// Stack: c_sleep|*pause < ... < runtime.asmcgocall < runtime.cgocall < ... < main.callC@CALL < ... < runtime.goexit
// Stack: *pause < c_sleep < ... < runtime.asmcgocall < ... < main.back@BACK < ... < runtime.cgocallback < crosscall2 < back < c_calls_back < ... < runtime.asmcgocall < ... < main.roundTrip@TRIP < ... < runtime.goexit
// Stack: *pause < c_sleep < ... < main.back@BACK < ... < runtime.cgocallback < crosscall2 < back < c_thread < start_thread
// Stack: main.onSystemStack* < runtime.systemstack < ... < main.onSystemStack@SYSTEM < ... < runtime.goexit
// Stack: *pause < c_sleep < c_handler < runtime.sigfwd < ... < runtime.sigtramp < * < c_fault < ... < main.faultInC@FAULT < ... < runtime.goexit
// Stack: *pause < ... < runtime.gopanic < ... < runtime.sigpanic < main.faultInGo@NIL < ... < runtime.goexit
// Stack stripped: *pause < ... < runtime.asmcgocall < runtime.cgocall < ... < main.callC@CALL < ... < runtime.goexit
// Stack stripped: *pause < ... < main.back@BACK < ... < crosscall2 < ... < main.roundTrip@TRIP < ... < runtime.goexit
// Stack stripped: main.onSystemStack* < runtime.systemstack < ... < main.onSystemStack@SYSTEM < ... < runtime.goexit
// Never: runtime.systemstack_switch*

package main

/*
#cgo CFLAGS: -O1 -g
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define OWN __attribute__((weak, noinline))

extern void back(void);

OWN volatile int sleepers;
OWN int *volatile nowhere;

OWN void c_sleep(void)
{
	for (__sync_fetch_and_add(&sleepers, 1);;)
		pause();
}

OWN void c_calls_back(void) { back(); }
OWN void *c_thread(void *unused) { back(); return unused; }
OWN void c_start_thread(void) { pthread_t thread; pthread_create(&thread, 0, c_thread, 0); }
OWN void c_fault(void) { *nowhere = 1; }
OWN void c_handler(int number) { c_sleep(); }
OWN int c_sleepers(void) { return sleepers; }

// Go passes a fault in C on to the handler that was there before its own.
__attribute__((constructor)) static void c_install(void) { signal(SIGSEGV, c_handler); }
*/
import "C"

import (
	"os"
	"sync/atomic"
	"time"
	_ "unsafe"
)

//go:linkname systemstack runtime.systemstack
func systemstack(work func())

var spinning, after int32
var nowhere *int32

//go:noinline
func callC() {
	C.c_sleep() // @CALL
}

//export back
func back() {
	C.c_sleep() // @BACK
}

//go:noinline
func roundTrip() {
	C.c_calls_back() // @TRIP
}

//go:noinline
func onSystemStack() {
	systemstack(func() { // @SYSTEM
		for atomic.StoreInt32(&spinning, 1); atomic.LoadInt32(&spinning) == 1; {
		}
	})
}

//go:noinline
func faultInC() {
	C.c_fault() // @FAULT
}

//go:noinline
func faultInGo() {
	defer func() { C.c_sleep() }()
	after = *nowhere // @NIL
}

func main() {
	for _, start := range []func(){callC, roundTrip, onSystemStack, faultInC, faultInGo} {
		go start()
	}
	C.c_start_thread()
	for C.c_sleepers() < 5 || atomic.LoadInt32(&spinning) == 0 {
		time.Sleep(time.Millisecond)
	}
	os.Stdout.WriteString("ready\n")
	time.Sleep(60 * time.Second)
}
