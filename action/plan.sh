#!/usr/bin/env bash
# Works out the folders, cache keys and artifacts that the other steps use.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

case "$COMMAND $GITHUB_EVENT_NAME" in
'rerun issue_comment') exec "$GITHUB_ACTION_PATH/action/rerun.sh" ;;
'review pull_request' | 'review merge_group' | 'merge pull_request' | 'merge merge_group' | 'post workflow_run' | 'warm push') ;;
*) refuse 'review and merge need a pull_request or merge_group event, post a workflow_run, rerun an issue_comment, warm a push' ;;
esac
git_dir=$(git rev-parse --path-format=absolute --git-common-dir) || refuse 'put actions/checkout before breaker'
digest() { sha256sum | cut -c-20; }

sources=$(cd "$GITHUB_ACTION_PATH" &&
    find Cargo.toml Cargo.lock breaker change judge models personas probes runners -type f -print0 | sort -z | xargs -0 cat | digest)
# A binary that was built here needs this system's C library.
output binary-key "breaker-binary-$(uname -m)-$(digest </etc/os-release)-$sources"
output binary "$home/bin"
[[ $COMMAND != review && $COMMAND != warm ]] || output dependencies "$home/cache"
locks=$(git ls-files --stage -- '*.lock*' '*-lock.*' '*go.sum' '*Cargo.toml' '*package.json' '*pyproject.toml' \
    '*requirements*.txt' '*setup.py' '*setup.cfg' '*Gemfile' '*composer.json' '*pom.xml' '*.gradle*' '*.csproj' | digest)
output dependencies-key "breaker-dependencies-$locks"
output record "$home/record"
output downloads "$home/downloads"

head=$(event '.pull_request.head.sha // .merge_group.head_sha // .workflow_run.head_sha')
share=${SHARD:+-shard-${SHARD%%/*}}
output artifact "breaker-$head$share"
if [[ "$COMMAND $GITHUB_EVENT_NAME" =~ ^(review|merge)\ pull_request ]]; then
    line=$(event .pull_request.number | digest)
    output memory-key "breaker-memory-$line$share-run-"
    output memory "$git_dir/breaker/answers"$'\n'"$git_dir/breaker/counterexamples"
fi

# The run that reviewed the queued pull request. Any run can upload under any name, so its commit is checked too, and
# what a fork's run remembers is not believed.
queued_review() {
    [[ $GITHUB_REF =~ /pr-([0-9]+)-[0-9a-f]+$ ]] &&
        head=$(api "pulls/${BASH_REMATCH[1]}" | jq --raw-output .head.sha) &&
        run=$(api "actions/artifacts?name=breaker-$head" | jq --exit-status --arg head "$head" \
            '[.artifacts[].workflow_run | select(.head_sha == $head and .head_repository_id == .repository_id).id] | max')
}

case "$COMMAND $GITHUB_EVENT_NAME" in
merge\ *) output download "breaker-$head-shard-*" ;;
post\ *)
    output download "breaker-$head"
    output download-run "$(event .workflow_run.id)"
    ;;
'review merge_group')
    if queued_review; then
        output download "breaker-$head*"
        output download-run "$run"
    fi
    ;;
esac
