# Fills the caches that every pull request starts from: the dependencies, and breaker itself if it has to be built.
name: breaker warm
on:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  warm:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Set up the same toolchain as for the review, and give the same --image or --fetch-env in `arguments`.
      - uses: your-org/breaker@v0.1.0
        with:
          command: warm
