# The gate of breaker.yml, on three machines. Make the check `breaker` required.
name: breaker
on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, edited] # Another base is another change.
  merge_group:
permissions:
  contents: read
  issues: read # For the issues that a pull request links to.
  pull-requests: write
  actions: read

jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        shard: [1/3, 2/3, 3/3]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/breaker@v0.1.0
        with:
          shard: ${{ matrix.shard }}
          breaker: ${{ vars.BREAKER_MODEL }}
          judge: ${{ vars.JUDGE_MODEL }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

  breaker:
    needs: shard
    if: always() # A skipped job would count as a pass.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/breaker@v0.1.0
        with:
          command: merge
