#!/usr/bin/env bash
# Runs breaker, and shows its report as annotations, the job's summary and, for `post`, the commit's status.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

breaker="$home/bin/breaker" record="$home/record" report="$home/report.json"
memory="$(git rev-parse --git-common-dir)/breaker"
mapfile -t arguments < <(sed -E 's/^\s+|\s+$//g; /^$/d' <<<"$EXTRA")
if [ "$COMMAND" = warm ]; then
    # Only what is fetched for the default branch is shared with reviews, and the checkout does not say which that is.
    git symbolic-ref refs/remotes/origin/HEAD "refs/remotes/origin/${GITHUB_REF#refs/heads/}"
    # It fetches and builds each project's dependencies. What it finds wrong, a review will say too.
    XDG_CACHE_HOME="$home/cache" "$breaker" doctor "${arguments[@]}" || [ $? = 4 ]
    output tested true
    exit 0
fi
[ -z "$JUDGE" ] || arguments+=(--judge "$JUDGE")
[ "$INLINE" != true ] || arguments+=(--inline)
[ "$GITHUB_EVENT_NAME" != merge_group ] || POST=false
[ "$COMMAND" = post ] || arguments+=(--out "$record" "$([ "$POST" = true ] && echo --post || echo --no-post)")
# The download has one folder for each artifact, unless there is only one.
mapfile -t downloaded < <(find "$home/downloads" -maxdepth 2 -name run.json -printf '%h\n' 2>/dev/null)

# The checkout may have kept no credentials. If it has, the empty value keeps them from being sent twice.
export GIT_CONFIG_COUNT=2 GIT_CONFIG_VALUE_0=''
export GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader" GIT_CONFIG_KEY_1="http.$GITHUB_SERVER_URL/.extraheader"
GIT_CONFIG_VALUE_1="Authorization: Basic $(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 --wrap 0)"
export GIT_CONFIG_VALUE_1
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
    git fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "$(git rev-parse HEAD)"
fi

case "$COMMAND $GITHUB_EVENT_NAME" in
'review pull_request') arguments+=("$(event .pull_request.html_url)") ;;
'review merge_group')
    arguments+=("$(event .merge_group.base_sha)..$(event .merge_group.head_sha)")
    # With the pull request's answers, the same tests fail under the same ids, and what was accepted stays accepted.
    # Its counterexamples also say which failure each acceptance was about.
    for kind in answers counterexamples; do
        mkdir -p "$memory/$kind"
        for dir in "${downloaded[@]}"; do
            find "$dir" -path "$dir/$kind/*.json" -exec cp --target-directory "$memory/$kind" {} +
        done
    done
    ;;
merge\ *) arguments=(merge "${downloaded[@]:-$home/downloads}" "${arguments[@]}") ;;
post\ *)
    [ -z "${downloaded[0]:-}" ] || mv "${downloaded[0]}" "$record"
    arguments=(post "$record" "${arguments[@]}")
    ;;
esac
if [ "$COMMAND" = review ]; then
    [ -z "$AUTHOR" ] || arguments+=(--breaker "$AUTHOR")
    [ -z "$SHARD" ] || arguments+=(--shard "$SHARD")
fi

# The runner obeys commands that it finds in a log, and this one holds other people's text.
resume=$(head --bytes 32 /dev/urandom | sha256sum | cut -c-64)
echo "::stop-commands::$resume"
status=0
XDG_CACHE_HOME="$home/cache" "$breaker" "${arguments[@]}" --format json >"$report" || status=$?
# From what breaker printed, since the report in a downloaded record is only the fork's word.
result=$(jq --raw-output .result "$report")
[ -z "$result" ] || "$breaker" show "$record"
echo "::$resume::"

expected=$(event .pull_request.head.sha)
if [[ -n $result && -n $expected && $(jq --raw-output .head "$report") != "$expected" ]]; then
    echo '::error title=breaker::The pull request has moved on, so this commit was not reviewed.'
    exit 4
fi

output result "$result"
if [ -n "$result" ]; then
    "$breaker" show "$record" --format sarif >"$home/report.sarif"
    output sarif "$home/report.sarif"
    output tested "$(jq '.sandbox != null' "$report" | { [ "$COMMAND" = review ] && cat || echo false; })"
    if [ -z "$SHARD" ]; then
        "$breaker" show "$record" --format annotations
        # A summary of over 1 MiB is dropped whole.
        head --bytes 1000000 "$record/report.md" >>"$GITHUB_STEP_SUMMARY"
    fi
fi
if [ -e "$record/run.json" ]; then
    # An upload refuses some of the names that a test's file may have, and candidates.json holds every test.
    mkdir -p "$home/kept"
    tar --create --directory "$record" --exclude ./tests . | tar --extract --directory "$home/kept"
    for kind in answers counterexamples; do
        [ ! -d "$memory/$kind" ] || cp --recursive "$memory/$kind" "$home/kept"
    done
    output kept "$home/kept"
fi

if [ "$COMMAND" = post ]; then
    case "$result" in
    pass | skipped | accepted) state=success ;;
    blocked) state=failure ;;
    *) state=error ;;
    esac
    # A workflow_run job is not among the pull request's checks.
    api "statuses/$(event .workflow_run.head_sha)" --output /dev/null --data "$(jq --null-input --arg state "$state" \
        --arg words "${result:-there is no report}" --arg url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" \
        '{context: "breaker", state: $state, description: $words, target_url: $url}')"
    [ "$state" != success ] || status=0
elif [ -n "$result" ] && { [ -n "$SHARD" ] || [ "$FAIL" = false ]; }; then
    status=0
fi
exit "$status"
