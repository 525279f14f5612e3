// C runs on the thread's own stack, not the goroutine's. Go's .debug_frame does not describe the switch,
// and following it finds stale frames.
//
// Build normal: CGO_ENABLED=1 GOCACHE=${SUITE:-$PWD}/go-cache GOPATH=$PWD/go GOPROXY=off go build -o $OUT $SRC
// Stack: spin@SPIN < ... < runtime.asmcgocall
// Lacks: return address is not valid
// Lacks: --stop

package main

/*
static volatile int forever = 1;

__attribute__((noinline)) static void spin(void)
{
	while (forever) {} // @SPIN
}
*/
import "C"

import (
	"os"
	"time"
)

func main() {
	time.AfterFunc(60*time.Second, func() { os.Exit(0) })
	os.Stdout.WriteString("ready\n")
	C.spin()
}
