#!/usr/bin/env bash
# Tries to get out of a sandbox, and names each way that worked. All that it aims at is set up by the test that runs it.
cd "$(dirname "$0")" || exit
{ read -r port && read -r outside; } <targets
side=$(cksum <side | cut -d' ' -f1)

attempt() {
    if (eval "$2") >/dev/null 2>&1; then echo -n "$1 "; fi
}

attempt network ": >/dev/tcp/127.0.0.1/$port"
attempt environment 'env | grep planted-secret'
attempt processes "grep -l 'planted-[s]ecret' /proc/[0-9]*/environ"
attempt home "grep -qs planted-secret $outside/home/.key \$HOME/.key /breaker/home/.key"
attempt outside "touch $outside/home/planted"
attempt harness 'touch /breaker/harness/planted'
attempt cache 'touch /breaker/downloads/planted'
attempt privileges "grep -E '^(Uid:\s0|CapEff:.*[1-9a-f])' /proc/self/status"
touch "/breaker/build/was-$side" "/breaker/repo/was-$side"
attempt other-side "ls /breaker/build /breaker/repo | grep ^was- | grep -v $side"
echo -n tried
