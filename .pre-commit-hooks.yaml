- id: breaker
  name: breaker
  description: Tries to break the change that is about to be committed, and reports only what it can prove.
  entry: breaker --uncommitted --no-post
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
