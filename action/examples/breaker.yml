# A gate for pull requests from branches of this repository. Make the check `breaker` required.
name: breaker
on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, edited] # Another base is another change.
  merge_group:
concurrency:
  group: breaker-${{ github.ref }}
  cancel-in-progress: true
permissions:
  contents: read
  issues: read # For the issues that a pull request links to.
  pull-requests: write
  actions: read # In a merge queue, for the pull request's tests.

jobs:
  breaker:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Set up your toolchain here, as for your own tests.
      - uses: your-org/breaker@v0.1.0
        with:
          breaker: ${{ vars.BREAKER_MODEL }}
          judge: ${{ vars.JUDGE_MODEL }}
          inline: true
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
