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
      <command> cache gc --max-size 2G
  artifacts:
    when: always
    paths: [dist]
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
