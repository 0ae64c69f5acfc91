# The second half of a gate that takes forks too. It has the key and the write token, and runs none of the change's code.
name: breaker post
run-name: breaker post ${{ github.event.workflow_run.head_sha }} # accept.yml finds the run by this.
on:
  workflow_run:
    workflows: [breaker review]
    types: [completed]
permissions:
  actions: read
  contents: read
  issues: read
  pull-requests: write
  statuses: write

jobs:
  post:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7 # Your default branch, and never the fork's.
        with:
          persist-credentials: false
      - uses: your-org/breaker@v0.1.0
        with:
          command: post
          judge: ${{ vars.JUDGE_MODEL }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
