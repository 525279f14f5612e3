// A goroutine spins in a leaf that has no frame pointer of its own. Stripped of symbols and DWARF,
// a Go program still holds its names, lines, frame sizes and inlined calls, through .gopclntab.
//
// Build normal: GOCACHE=${SUITE:-$PWD}/go-cache GOPATH=$PWD/go GOPROXY=off go build -o $OUT $SRC
// Build stripped: GOCACHE=${SUITE:-$PWD}/go-cache GOPATH=$PWD/go GOPROXY=off go build -ldflags '-s -w' -o $OUT $SRC
// Build pie: GOCACHE=${SUITE:-$PWD}/go-cache GOPATH=$PWD/go GOPROXY=off go build -buildmode=pie -ldflags '-s -w -linkmode=external -extldflags=-fuse-ld=lld' -o $OUT $SRC
// Start: GODEBUG=asyncpreemptoff=1 GOMAXPROCS=2 exec $OUT
// Stack: main.spin@SPIN < main.(*engine).run@RUN < main.inlined@INLINED < main.main@MAIN < runtime.main < runtime.goexit

package main

import (
	"os"
	"time"
)

var forever = true

type engine struct{ turns int }

//go:noinline
func spin() {
	for forever { // @SPIN
	}
}

//go:noinline
func (e *engine) run() {
	spin() // @RUN
	e.turns++
}

func inlined(e *engine) {
	e.run() // @INLINED
	e.turns++
}

func main() {
	time.AfterFunc(60*time.Second, func() { os.Exit(0) })
	os.Stdout.WriteString("ready\n")
	inlined(&engine{}) // @MAIN
}
