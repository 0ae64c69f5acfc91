# The first half of a gate that takes forks too. It runs the change's code, and has no key and
# no write token. forks-post.yml is the second half. Make `breaker` required: that half sets it on a pull request.
name: breaker review
on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, edited] # Another base is another change.
  merge_group:
permissions:
  contents: read
  issues: read # For the issues that a pull request links to.
  pull-requests: read

jobs:
  probes:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/breaker@v0.1.0
        with:
          post: false
          fail: false

  # Only a maintainer can queue a pull request, and a queue has the keys.
  queue:
    name: ${{ github.event_name == 'merge_group' && 'breaker' || 'queue' }} # A skipped job would count as a pass.
    if: github.event_name == 'merge_group'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/breaker@v0.1.0
        with:
          judge: ${{ vars.JUDGE_MODEL }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
