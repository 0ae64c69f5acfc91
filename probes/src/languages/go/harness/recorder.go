// Records what the variants of a project's tests look at, in place of asserting anything of it. It is copied into
// their file, and must compile however old a version of the language go.mod names.
//
// Each line of the request names a variant, its seed and its time limit in milliseconds. A variant adds one line of
// JSON to the reply when it starts, and another when it ends.

package harness

import (
	recorderJSON "encoding/json"
	recorderFmt "fmt"
	recorderIO "io/ioutil"
	recorderOS "os"
	recorderReflect "reflect"
	recorderRegexp "regexp"
	recorderDebug "runtime/debug"
	recorderSort "sort"
	recorderStrconv "strconv"
	recorderStrings "strings"
	recorderSync "sync"
	recorderTesting "testing"
	recorderTime "time"
)

const (
	breakerMaxLooks     = 200
	breakerMaxParts     = 50
	breakerMaxDepth     = 3
	breakerMaxTextBytes = 2000
)

type breakerJSON = map[string]interface{}

var (
	breakerRecording recorderSync.Mutex
	breakerLooks     []interface{}
	breakerEnd       breakerJSON
	breakerEntry     = recorderRegexp.MustCompile(`(?m)^\+(\d+)`)
	breakerFrame     = recorderRegexp.MustCompile(`(?m)^\t/breaker/repo/.*`)
)

func breakerReply(line breakerJSON) {
	file, _ := recorderOS.OpenFile("/breaker/out/reply", recorderOS.O_WRONLY|recorderOS.O_APPEND|recorderOS.O_CREATE, 0644)
	recorderJSON.NewEncoder(file).Encode(line)
	file.Close()
}

func breakerShown(view string, text string) interface{} {
	if len(text) > breakerMaxTextBytes || recorderStrconv.Quote(string([]rune(text))) != recorderStrconv.Quote(text) {
		return "opaque"
	}
	return breakerJSON{"shown": []string{view, text}}
}

// breakerContent says what can be compared of a value. A view is an expression that reads something from {0}.
func breakerContent(value recorderReflect.Value, depth int) (content interface{}) {
	defer func() {
		if recover() != nil {
			content = "opaque"
		}
	}()
	if !value.IsValid() || (value.Kind() == recorderReflect.Ptr || value.Kind() == recorderReflect.Interface) && value.IsNil() {
		return breakerJSON{"plain": "nil"}
	}
	switch held := value.Interface().(type) {
	case string, bool, int:
		if text := recorderFmt.Sprintf("%#v", held); len(text) <= breakerMaxTextBytes {
			return breakerJSON{"plain": text}
		}
		return "opaque"
	case []byte:
		return breakerShown("string({0})", string(held))
	case []string:
		return breakerShown(`fmt.Sprintf("%q", {0})`, recorderFmt.Sprintf("%q", held))
	case error:
		// Its wording promises nothing.
		return "opaque"
	case recorderFmt.Stringer:
		return breakerShown("fmt.Sprint({0})", recorderFmt.Sprint(held))
	}
	if value.Kind() <= recorderReflect.Complex128 || value.Kind() == recorderReflect.String {
		return breakerShown("fmt.Sprint({0})", recorderFmt.Sprint(value.Interface()))
	}
	if parts := breakerParts(recorderReflect.Indirect(value), value.Kind() == recorderReflect.Ptr, depth); len(parts) > 0 {
		return breakerJSON{"parts": []interface{}{value.Type().String(), parts}}
	}
	return "opaque"
}

func breakerParts(value recorderReflect.Value, isPointer bool, depth int) (parts []interface{}) {
	add := func(view string, part recorderReflect.Value) {
		parts = append(parts, []interface{}{view, breakerContent(part, depth+1)})
	}
	switch kind := value.Kind(); {
	case depth >= breakerMaxDepth:
	case kind == recorderReflect.Struct:
		for at := 0; at < value.NumField(); at++ {
			if field := value.Type().Field(at); field.PkgPath == "" {
				add("{0}."+field.Name, value.Field(at))
			}
		}
	case isPointer:
	case kind == recorderReflect.Slice || kind == recorderReflect.Array:
		add("len({0})", recorderReflect.ValueOf(value.Len()))
		for at := 0; at < value.Len() && at < breakerMaxParts; at++ {
			add(recorderFmt.Sprintf("{0}[%d]", at), value.Index(at))
		}
	case kind == recorderReflect.Map && value.Type().Key().Kind() == recorderReflect.String && value.Len() <= breakerMaxParts:
		keys := value.MapKeys()
		recorderSort.Slice(keys, func(one, other int) bool { return keys[one].String() < keys[other].String() })
		for _, key := range keys {
			add(recorderFmt.Sprintf("{0}[%q]", key.String()), value.MapIndex(key))
		}
		add("len({0})", recorderReflect.ValueOf(value.Len()))
	}
	return parts
}

// breakerSee is always false. It stands before the condition of a complaint, which so keeps its variables in use.
func breakerSee(check int, values ...interface{}) bool {
	seen := []interface{}{}
	for _, value := range values {
		if _, isError := value.(error); isError {
			seen = append(seen, breakerJSON{"is": "refused"})
		} else {
			seen = append(seen, breakerJSON{"is": "value", "type": "", "content": breakerContent(recorderReflect.ValueOf(value), 0)})
		}
	}
	breakerRecording.Lock()
	defer breakerRecording.Unlock()
	if len(breakerLooks) < breakerMaxLooks {
		breakerLooks = append(breakerLooks, []interface{}{check, seen})
	}
	return false
}

// breakerRecover is deferred by each test and subtest, since a panic would end the process.
func breakerRecover() {
	if cause := recover(); cause != nil {
		stack := string(recorderDebug.Stack())
		frame := breakerFrame.FindString(stack[recorderStrings.Index(stack, "\npanic(")+1:])
		breakerRecording.Lock()
		defer breakerRecording.Unlock()
		end := breakerJSON{"is": "raised", "error": "panic", "message": recorderFmt.Sprintf("%.200v", cause)}
		breakerEnd = breakerJSON{"end": end, "has_ended_in_test": recorderStrings.Contains(frame, "breaker_v")}
	}
}

func breakerRun(t *recorderTesting.T, variants map[int]func(*recorderTesting.T)) {
	request, _ := recorderIO.ReadFile("/breaker/out/request")
	trace, _ := recorderOS.OpenFile("/breaker/out/trace", recorderOS.O_RDONLY|recorderOS.O_CREATE, 0644)
	for _, line := range recorderStrings.Split(string(request), "\n") {
		var number, seed, millis int
		recorderFmt.Sscan(line, &number, &seed, &millis)
		breakerReply(breakerJSON{"variant": number})
		recorderOS.Setenv("BREAKER_TRACE_ONCE", line)
		recorderIO.ReadAll(trace)
		breakerLooks, breakerEnd = []interface{}{}, breakerJSON{}
		// Nothing can interrupt a hang, so this reports one and ends the process.
		watchdog := recorderTime.AfterFunc(recorderTime.Duration(millis)*recorderTime.Millisecond, func() {
			breakerReply(breakerJSON{"variant": number, "run": breakerJSON{"end": breakerJSON{"is": "hang"}}})
			recorderOS.Exit(1)
		})
		started := recorderTime.Now()
		hasPassed := t.Run("breaker_v", variants[number])
		watchdog.Stop()
		log, _ := recorderIO.ReadAll(trace)
		entered := []recorderJSON.Number{}
		for _, entry := range breakerEntry.FindAllSubmatch(log, -1) {
			entered = append(entered, recorderJSON.Number(entry[1]))
		}
		breakerRecording.Lock()
		run := breakerEnd
		if !hasPassed && len(run) == 0 {
			run["end"], run["has_ended_in_test"] = breakerJSON{"is": "refused"}, true
		}
		run["looks"], run["entered"], run["micros"] = breakerLooks, entered, recorderTime.Since(started)/recorderTime.Microsecond
		breakerReply(breakerJSON{"variant": number, "run": run})
		breakerRecording.Unlock()
	}
}
