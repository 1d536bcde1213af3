// Makes garbage beside a live set, writes lines of its own on stderr, and prints what the runtime counted.
package main

import (
	"fmt"
	"os"
	"runtime"
)

var live [4096][]byte

func main() {
	for round := 0; round < 3; round++ {
		for i := 0; i < 100000; i++ {
			live[i%len(live)] = make([]byte, 1024)
		}
		// No cycle is under way once this returns, so the next line cannot cut into the trace.
		runtime.GC()
		fmt.Fprintln(os.Stderr, "[info] gc round", round, "is done")
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	fmt.Println(stats.NumGC, stats.NumForcedGC, stats.PauseTotalNs)
}
