# Reruns the review when somebody with write permission comments `/breaker accept ID REASON`, or takes that back.
name: breaker accept
on: issue_comment
permissions:
  actions: write
  pull-requests: read

jobs:
  rerun:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/breaker accept')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: your-org/breaker@v0.1.0
        with:
          command: rerun
          workflow: breaker.yml # Or forks-post.yml, if you use that.
