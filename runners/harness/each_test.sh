# Runs each test of a compiled test program in a process of its own, so that the markers which it passes are its own,
# and a hang or a crash costs no other test. Cargo and Go start it as `each_test.sh KIND SECONDS PROGRAM OPTION...`.
#
# For each test the report gets a record separator, and then its name, its status and its output, with unit separators.
kind=$1
seconds=$2
shift 2
out=/breaker/out

names() {
    if [ "$kind" = go ]; then
        timeout -s KILL "$seconds" "$@" -test.list . | grep -E '^(Test|Example|Fuzz)[^ ]*$'
    else
        timeout -s KILL "$seconds" "$@" --list | sed -n 's/: test$//p'
    fi
}

echo @ >>$out/trace
names "$@" >$out/names
while IFS= read -r name; do
    printf '@\t%s\n' "$name" >>$out/trace
    if [ "$kind" = go ]; then
        timeout -k 1 "$seconds" "$@" -test.v "-test.run=^$name\$"
    else
        timeout -k 1 "$seconds" "$@" --exact "$name"
    fi </dev/null >$out/output 2>&1
    printf '\036%s\037%s\037' "$name" $? >>$out/report.json
    # Go prints a test's result before those of its subtests, and they may fill the tail.
    [ "$kind" != go ] || grep -m 1 '^--- [A-Z]*: ' $out/output >>$out/report.json
    tail -c 16000 $out/output >>$out/report.json
done <$out/names
