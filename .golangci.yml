version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    errorlint:
      comparison: false # Only a bare io.EOF ends a stream. A wrapped one is a failure.
    misspell:
      mode: restricted
run:
  timeout: 10m
  allow-parallel-runners: true
