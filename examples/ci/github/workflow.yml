# Copy this to .github/workflows/, and set the variable DDC_REPOSITORY and the secret ANTHROPIC_API_KEY.
name: ddc

on:
  pull_request:
  workflow_dispatch:
    inputs:
      goal:
        description: What should be done
        required: true

permissions:
  contents: read

jobs:
  ddc:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          path: project
          # The branch itself, since the default merge can hold other people's newer commits.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      # Beside the project, where neither the branch nor the worker can change it.
      - uses: actions/checkout@v7
        with:
          repository: ${{ vars.DDC_REPOSITORY }}
          path: ddc
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: npm install --global @anthropic-ai/claude-code
      # A pull request has a base, and is judged. A run by hand has none, and works on its goal.
      - uses: ./ddc/examples/ci/github
        with:
          goal: ${{ inputs.goal || github.event.pull_request.title }}
          base: ${{ github.event.pull_request.base.sha }}
          check: make test
          args: ${{ inputs.goal && '--max-usd 10 --timeout 1h' || '' }}
          working-directory: project
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
