# shellcheck shell=bash
# What the Action's scripts share.
set -euo pipefail

export home="$RUNNER_TEMP/breaker"

# Reads the event that started the job.
event() { jq --raw-output "$1 // empty" "$GITHUB_EVENT_PATH"; }

output() { printf '%s<<BREAKER_END\n%s\nBREAKER_END\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

refuse() {
    echo "::error title=breaker::$1"
    exit 2
}

# api PATH [CURL OPTIONS]. The token goes through a pipe, since every user can read a command line.
api() {
    curl --silent --show-error --fail --globoff --retry 1 --max-time 60 \
        --header @<(echo "Authorization: Bearer $GITHUB_TOKEN") --header 'X-GitHub-Api-Version: 2022-11-28' \
        "${@:2}" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"
}
