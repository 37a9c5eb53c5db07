# Include this in .gitlab-ci.yml, and set the variables DDC_REPOSITORY (a git URL) and ANTHROPIC_API_KEY.
# A merge request is judged. A pipeline that is started with the variable DDC_GOAL works on that goal.
ddc:
  image: node:26
  rules:
    - if: $CI_MERGE_REQUEST_IID
    - if: $DDC_GOAL
      variables:
        DDC_ARGS: --max-usd 10 --timeout 1h
  variables:
    GIT_DEPTH: "0"
    DDC_CHECK: make test
    DDC_OUT: /tmp/ddc-results
  before_script:
    - curl --proto =https --silent --show-error --fail https://sh.rustup.rs | sh -s -- -y --profile minimal --default-toolchain 1.100
    - . ~/.cargo/env
    - npm install --global @anthropic-ai/claude-code
    - git clone --depth 1 "$DDC_REPOSITORY" /opt/ddc
    # From there, so that the branch's own toolchain and cargo settings have no say.
    - (cd /opt/ddc && cargo install --locked --path .)
  script:
    - export DDC_GOAL="${DDC_GOAL:-$CI_MERGE_REQUEST_TITLE}" DDC_BASE="$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - bash /opt/ddc/examples/ci/job.sh
  after_script:
    - cp -R "$DDC_OUT" ddc-results
    - cat ddc-results/summary.md
  artifacts:
    when: always
    expose_as: ddc
    paths: [ddc-results/]
    reports:
      junit: ddc-results/junit.xml
