// The entry marker for Go. It is copied into each package that has a marked function.
// It must compile however old a version of the language go.mod names.

package harness

import (
	breakerFmt "fmt"
	breakerOS "os"
	breakerSync "sync"
)

// Among many tests, it only matters whether each got there.
func breakerLimit() int {
	if breakerOS.Getenv("BREAKER_TRACE_ONCE") != "" {
		return 1
	}
	return 1000
}

var (
	breakerMaxLoggedCalls = breakerLimit()
	breakerLock           breakerSync.Mutex
	breakerCalls          = map[int]int{}
)

// breakerMark logs that a marked function was entered, and returns what to call when it is left.
func breakerMark(function int) func() {
	breakerLock.Lock()
	defer breakerLock.Unlock()
	if breakerCalls[function] >= breakerMaxLoggedCalls {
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
