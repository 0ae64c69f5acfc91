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
latest() { api "actions/workflows/$WORKFLOW/runs?$1" | jq --exit-status --arg head "$head" "[.workflow_runs[] | $2.id] | max"; }
# A workflow_run job belongs to the default branch, so only its title can name the commit.
# shellcheck disable=SC2016
run=$(latest "event=pull_request&head_sha=$head" '') ||
    run=$(latest 'event=workflow_run&per_page=100' 'select(.display_title | contains($head))') ||
    refuse 'no run of that workflow has reviewed this commit; check the input called workflow'
# It may have read the comments already. The job's own time limit ends this wait.
until [ "$(api "actions/runs/$run" | jq --raw-output .status)" = completed ]; do sleep 15; done
api "actions/runs/$run/rerun" --request POST --output /dev/null
echo 'The review is running again.'
