// Makes garbage beside live data, which is a problem if the heap has little room. usage: ills FINDING [control]
package main

import (
	"crypto/sha256"
	"os"
	"runtime"
)

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

var buffer []byte

func main() {
	control := len(os.Args) > 2
	// 32 MB of pointers, which every cycle must follow.
	live := tree(21)
	kilobytes := map[string]int{"small-heap": 1500000, "gc-thrash": 200000}[os.Args[1]]
	for i := 0; i < kilobytes; i++ {
		if !control || os.Args[1] == "gc-thrash" || i%100 == 0 {
			buffer = make([]byte, 1024)
		}
		// The healthy program makes its garbage slowly enough.
		if os.Args[1] == "gc-thrash" {
			sha256.Sum256(buffer)
			sha256.Sum256(buffer)
		}
	}
	runtime.KeepAlive(live)
}
