// The entry marker for Go. It is copied into each package that has a marked function.
// It must compile however old a version of the language go.mod names.

package harness

import (
	breakerFmt "fmt"
	breakerOS "os"
	breakerSync "sync"
)

var (
	breakerLock  breakerSync.Mutex
	breakerCalls = map[int]int{}
	breakerTest  string
)

// breakerMark logs that a marked function was entered, and returns what to call when it is left.
func breakerMark(function int) func() {
	breakerLock.Lock()
	defer breakerLock.Unlock()
	// Among many tests, it only matters whether each got there. Those in one process each set another value.
	test, maxLoggedCalls := breakerOS.Getenv("BREAKER_TRACE_ONCE"), 1000
	if test != "" {
		maxLoggedCalls = 1
		if test != breakerTest {
			breakerTest, breakerCalls = test, map[int]int{}
		}
	}
	if breakerCalls[function] >= maxLoggedCalls {
		return func() {}
	}
	breakerCalls[function]++
	breakerLog("+", function)
	return func() { breakerLog("-", function) }
}

func breakerLog(sign string, function int) {
	if file, err := breakerOS.OpenFile("/breaker/out/trace", breakerOS.O_WRONLY|breakerOS.O_APPEND|breakerOS.O_CREATE, 0644); err == nil {
		breakerFmt.Fprintf(file, "%s%d\n", sign, function)
		file.Close()
	}
}
