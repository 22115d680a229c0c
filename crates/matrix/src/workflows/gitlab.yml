# Written by `rocsmith matrix export gitlab`.
stages: [build, report]

# A merge request gets a pipeline of its own, which knows its base, in place of its branch's.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

default:
  image: "<image>"

variables:
  GIT_DEPTH: "0"
  ROCSMITH_CACHE: .cache/rocsmith

shard:
  stage: build
  # The most that GitLab's own runners allow. The script ends earlier, so that the cache is saved and
  # the next run goes on from it.
  timeout: 3h
  variables:
    RUNNER_SCRIPT_TIMEOUT: 155m
    RUNNER_AFTER_SCRIPT_TIMEOUT: 15m
  parallel:
    matrix:
      - SHARD: [<list>]
  cache:
    key: rocsmith-$SHARD-of-<count>
    paths: [.cache/rocsmith]
    when: always
  script:
    - |
      SINCE=$CI_MERGE_REQUEST_DIFF_BASE_SHA
      <command> matrix run --file=<file> --shard "$SHARD/<count>" ${SINCE:+--changed-since "$SINCE"}
  after_script:
    - |
      rm -rf .cache/rocsmith/v1/layers .cache/rocsmith/v1/sysroots
      <command> cache gc --max-size <cache>
  artifacts:
    when: always
    # A job's artifacts may have 1 GB, so only its results are kept.
    paths: [dist/matrix*]
    reports:
      junit: dist/matrix*.xml

report:
  stage: report
  when: always
  script:
    - |
      <command> report --matrix dist --out report
  artifacts:
    paths: [report]
