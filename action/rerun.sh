#!/usr/bin/env bash
# Reruns a pull request's review after a `/breaker accept` comment. The review reads the comment for itself.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

pass_over() {
    echo "Nothing is rerun: $1."
    exit 0
}

[ -n "$(event .issue.pull_request)" ] || pass_over 'the comment is not on a pull request'
grep --quiet --ignore-case --extended-regexp '^\s*/breaker\s+accept' <<<"$(event .comment.body)" ||
    pass_over 'the comment accepts nothing'
permission=$(api "collaborators/$(event '(.comment.user.login | @uri)')/permission" | jq --raw-output .permission)
[[ $permission =~ ^(admin|write)$ ]] || pass_over 'its author has no write permission'

head=$(api "pulls/$(event .issue.number)" | jq --raw-output .head.sha)
run=$(api "actions/workflows/$WORKFLOW/runs?event=pull_request&head_sha=$head" | jq '.workflow_runs | max_by(.id)')
[ "$run" != null ] || refuse 'no run of that workflow has reviewed this commit; check the input called workflow'
[ "$(jq --raw-output .status <<<"$run")" = completed ] || pass_over 'the review is still running, and reads comments last'
api "actions/runs/$(jq .id <<<"$run")/rerun" --request POST --output /dev/null
echo 'The review is running again.'
